"""The normaliser, its map back to the original text, lexicons and windows."""
