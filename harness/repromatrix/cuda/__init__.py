"""Drivers, GPUs and base images, whatever the framework."""
