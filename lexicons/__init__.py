"""Word classes and inflection tables for each language. Data only."""
