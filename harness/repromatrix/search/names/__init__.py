"""Find the releases of a package that have a module, a name or a keyword."""
