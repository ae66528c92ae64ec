"""Turn the bytes of delimited text, JSON and Parquet into batches of columns."""
