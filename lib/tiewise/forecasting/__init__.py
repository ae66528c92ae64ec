"""Which ties will have an event within a horizon, learned from the log's own past."""
