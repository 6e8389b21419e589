"""Searches whose objective runs outside JAX."""
