"""From the files people have to validated events, grouped by tie."""
