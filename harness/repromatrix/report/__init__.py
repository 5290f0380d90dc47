"""Everything that is made from a `results.json`."""
