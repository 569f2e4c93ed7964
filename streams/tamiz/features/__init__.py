"""Windows of normalised text to sparse rows: one code for training and serving."""
