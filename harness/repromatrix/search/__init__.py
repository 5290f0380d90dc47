"""The searches: one package for each command, and `core` for what they share."""
