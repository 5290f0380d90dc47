"""The thin edges: one module for each outside program or service."""
