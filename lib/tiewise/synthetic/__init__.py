"""Synthetic call records with a hidden strength for each tie."""
