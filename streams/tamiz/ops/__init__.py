"""Setting up and trying out."""
