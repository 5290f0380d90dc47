"""From the description of an environment to its lock."""
