"""What every layer builds on: pytree dataclasses, the algorithm protocol, random draws."""
