"""Find the real exception in a log, and say what causes it."""
