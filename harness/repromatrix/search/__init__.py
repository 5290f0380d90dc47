"""Bisect and blame. `algorithms` is pure; the rest gives it real results."""
