"""Programs that run inside a cell: standard library only, Python 3.7 and later."""
