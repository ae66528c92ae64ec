"""Turn files, tables and DataFrames into records, with one reader wherever tasks run."""
