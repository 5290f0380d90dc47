"""What every search is built from. A search proposes trials, and words its answer."""
