"""Fine-tuning the transformer. Needs the `lab` extra."""
