"""Where a `Runs` gets what its table lacks: a sweep, another library's table, or several."""
