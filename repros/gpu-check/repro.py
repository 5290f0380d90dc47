"""Use the compiler, cuBLAS and cuDNN once each. The verdict checks that the device was a GPU."""

import jax
import jax.numpy as jnp

print(jax.devices())
square = jnp.ones((256, 256))
assert float(jax.jit(lambda x: jnp.tanh(x @ x).mean())(square)) > 0.99

image, kernel = jnp.ones((1, 4, 32, 32)), jnp.ones((8, 4, 3, 3))
assert abs(float(jax.lax.conv(image, kernel, (1, 1), "VALID").mean()) - 36) < 0.1
