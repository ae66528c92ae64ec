"""Decide what columns and their values mean: roles, ids, times, durations and directions."""
