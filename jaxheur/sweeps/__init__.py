"""Many runs: the plan, the blocks that it is cut into, and what executes them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"lowering": ["lower_block"]}
)
