"""jaxheur behind the interfaces of other libraries."""
