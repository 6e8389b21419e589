"""One generation and the loop over generations: the last layer that is pure JAX."""
