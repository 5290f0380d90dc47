"""One file for each command, with its flags. The Python API calls into the same files."""
