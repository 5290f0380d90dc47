"""Two tiny epochs of flightning's backpropagation through time, from a checkout."""

import jax
import jax.numpy as jnp
import optax
from flax.training.train_state import TrainState
from flightning.algos import bptt
from flightning.envs import HoveringStateEnv
from flightning.envs.wrappers import MinMaxObservationWrapper
from flightning.modules import MLP

hover = MinMaxObservationWrapper(HoveringStateEnv())
widths = [hover.observation_space.shape[0], 8, hover.action_space.shape[0]]
policy = MLP(widths, action_bias=hover.hovering_action)
weights = policy.initialize(jax.random.key(0))
learner = TrainState.create(apply_fn=policy.apply, params=weights, tx=optax.adam(1e-3))

losses = bptt.train(
    hover, learner, num_epochs=2, num_steps_per_epoch=4, num_envs=2, key=jax.random.key(1)
)["metrics"]
print("losses", losses)
assert jnp.isfinite(losses).all()
