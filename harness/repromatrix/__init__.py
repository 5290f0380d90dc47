"""Run a program across Python, jax and CUDA versions, and find where it breaks."""
