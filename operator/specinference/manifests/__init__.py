"""A resource in, its children out. Pure."""
