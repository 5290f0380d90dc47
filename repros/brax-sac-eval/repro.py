"""brax's SAC with evaluation.

The report is of a Barkour quadruped on MJX, with one training environment, 128 for evaluation
and domain randomization. The wheel lacks Barkour's model files, so a GPU cell uses its nearest
relative, `ant`. A CPU cannot show the failure, and runs a small control.
"""

import inspect
import math
import os
import sys

import jax
from brax import envs
from brax.training.agents.sac import train as sac


def vary_friction(system, rng):
    """A system per key, and the axes to map over."""

    def friction(key):
        return system.geom_friction * jax.random.uniform(key, minval=0.6, maxval=1.4)

    axes = jax.tree_util.tree_map(lambda _: None, system).tree_replace({"geom_friction": 0})
    return system.tree_replace({"geom_friction": jax.vmap(friction)(rng)}), axes


def reported_setup():
    """As much of it as this brax has."""
    physics = {"backend": "mjx"} if "mjx" in inspect.getsource(envs.ant) else {}
    env = envs.get_environment("ant", **physics)
    options = {"num_eval_envs": 128, "normalize_observations": True}
    if physics and hasattr(env.sys, "geom_friction"):
        # Randomization writes to the environment, so evaluation needs one of its own.
        options["eval_env"] = envs.get_environment("ant", **physics)
        options["randomization_fn"] = vary_friction
    print("ant", physics, "with", sorted(options))
    return env, options


if os.environ.get("REPROMATRIX_DEVICE") == "gpu" or "--reported-setup" in sys.argv:
    env, options = reported_setup()
else:
    env, options = envs.get_environment("fast"), {"num_eval_envs": 2}

_, _, metrics = sac.train(
    env, num_timesteps=8, episode_length=4, num_envs=1, batch_size=2, min_replay_size=2, **options
)
print("evaluation reward", metrics["eval/episode_reward"])
assert math.isfinite(metrics["eval/episode_reward"])
