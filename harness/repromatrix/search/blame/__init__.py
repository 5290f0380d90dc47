"""Find which of the differences between two environments matter."""
