"""Shipped model bundles, their recipes and training rows. Data only."""
