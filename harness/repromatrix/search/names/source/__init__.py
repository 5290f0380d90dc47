"""Read the source of a release, without running it. `library.py` is the way in."""
