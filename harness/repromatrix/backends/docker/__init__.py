"""The Docker backend: one image for each distinct build context."""
