"""flightning's BPTT failure in plain jax: a JVP rule that gives a PRNG key as its own tangent.

From jax 0.4.34 the tangent of a key must have the dtype float0.
"""

import jax
import jax.numpy as jnp


@jax.custom_jvp
def drift(position, key):
    return position * 0.9, key


@drift.defjvp
def drift_jvp(primals, tangents):
    position, key = drift(*primals)
    return (position, key), (tangents[0] * 0.9, key)


def distance_after_rollout(start):
    def step(state, _):
        return drift(*state), None

    (end, _), _ = jax.lax.scan(step, (start, jax.random.PRNGKey(0)), None, length=4)
    return jnp.sum(end)


gradient = jax.grad(distance_after_rollout)(jnp.ones(3))
print("gradient", gradient)
assert jnp.allclose(gradient, 0.9**4)
