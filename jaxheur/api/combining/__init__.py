"""Selecting runs, joining them, and reading those of other libraries."""
