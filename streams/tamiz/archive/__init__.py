"""The archive: Parquet files that hold each of a topic's records exactly once."""
