"""Where an attempt starts."""
