"""Keep secrets from the terminal, the files that we write and the store."""
