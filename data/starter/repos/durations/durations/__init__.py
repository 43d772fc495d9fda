"""Parse and format human-readable durations."""
