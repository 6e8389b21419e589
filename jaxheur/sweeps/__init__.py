"""Many runs: the plan, the blocks that it is cut into, and what executes them."""
