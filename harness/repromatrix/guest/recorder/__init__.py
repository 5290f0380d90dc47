"""Watch the values of an unmodified program, line by line. `search/diverge/` reads what it writes.

An attempt gets these files with an `order.json`, and each framework's `recording.py`.
"""
