"""What changed between two tie tables, beyond what chance would change."""
