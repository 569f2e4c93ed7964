"""Heads, bundles, the Detector and its verdicts. Knows nothing of Kafka."""
