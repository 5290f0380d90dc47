"""Bisect and blame. `boundary` and `minimize` are pure; the rest gives them real results."""
