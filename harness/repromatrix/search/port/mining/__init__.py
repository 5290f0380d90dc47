"""Read from a package's releases what became of a name. None of their code is run."""
