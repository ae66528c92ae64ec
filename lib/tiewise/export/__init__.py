"""A result table as CSV, or the tie graph as GraphML, written a batch at a time."""
