"""Decide which uses an upgrade breaks, and which rule is safe for each."""
