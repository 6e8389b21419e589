"""Statistics, plots, exports and the report, on plain tables."""
