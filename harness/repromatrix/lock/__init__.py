"""The exact, hashed package set of one job."""
