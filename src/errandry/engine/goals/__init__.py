"""Goals and suggestions, which are built from routines."""
