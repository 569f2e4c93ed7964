"""Every interface, on every kind of message, at two sizes and beside a baseline: one table."""
