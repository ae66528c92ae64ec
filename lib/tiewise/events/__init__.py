"""Turn records into the history of each tie, and account for every row."""
