"""Bisect and blame: the searches, with `evaluate` as their oracle."""
