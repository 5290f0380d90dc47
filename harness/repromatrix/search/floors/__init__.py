"""Find the oldest release of each of a project's dependencies with which a command passes."""
