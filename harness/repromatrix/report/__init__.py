"""Make every report from a `results.json`."""
