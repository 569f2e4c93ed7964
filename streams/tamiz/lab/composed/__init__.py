"""Models that a recipe composes from featurisers and heads."""
