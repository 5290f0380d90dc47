"""Show whether a port kept the program's results."""
