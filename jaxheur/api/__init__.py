"""The entry points: they validate, pick a loop and wrap what it returns."""
