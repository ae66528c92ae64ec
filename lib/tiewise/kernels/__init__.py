"""Compiled building blocks that every subject uses. Nothing here imports Spark."""
