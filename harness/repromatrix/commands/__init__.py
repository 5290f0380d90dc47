"""What each command does, with no terminal: the command line and the Python API both call this."""
