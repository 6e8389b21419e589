"""The `jaxheur` command and its experiment files."""
