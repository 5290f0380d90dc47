"""Checks of the host and of an environment, each with its fix."""
