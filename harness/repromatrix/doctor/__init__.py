"""The checks of `doctor`. Each finding comes with its fix."""
