"""Find where the user's code uses libraries, and edit it. `program.py` is the way in."""
