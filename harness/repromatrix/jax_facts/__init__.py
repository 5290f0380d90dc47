"""What the index cannot tell about jax and CUDA, and the recipes that follow from it."""
