"""The parts of the folder that `export` writes."""
