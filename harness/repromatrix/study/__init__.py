"""The study: a `matrix.yaml` and its scripts, read and checked."""
