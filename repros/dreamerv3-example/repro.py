"""One train step of the real DreamerV3 agent, shrunk, on the device that the cell names."""

import inspect
import os

import dreamerv3
import numpy as np

# isort: split
# Importing dreamerv3 is what puts `embodied` on the path.
import embodied
from embodied.envs.dummy import Dummy

BATCH, LENGTH = 2, 4
SMALL = {
    "jax.platform": os.environ.get("REPROMATRIX_DEVICE", "cpu"),
    "jax.precision": "float32",
    "batch_size": BATCH,
    "batch_length": LENGTH,
    "imag_horizon": 2,
    "rssm": {"deter": 8, "units": 8, "stoch": 2, "classes": 2},
    r".*\.cnn_depth": 2,
    r".*\.(mlp_)?layers": 1,
    r".*\.(mlp_)?units": 8,
}


def make_env(config):
    # Early releases take the wrapper's section, later ones the whole config.
    whole = "config" in inspect.signature(dreamerv3.wrap_env).parameters
    return dreamerv3.wrap_env(Dummy("disc"), config if whole else config.wrapper)


def random_batch(env):
    steps = []
    driver = embodied.Driver(embodied.BatchEnv([env], parallel=False))
    driver.on_step(lambda step, _: steps.append(step))
    driver(embodied.RandomAgent(env.act_space).policy, steps=BATCH * LENGTH)
    columns = {name: np.stack([step[name] for step in steps]) for name in steps[0]}
    return {name: rows.reshape(BATCH, LENGTH, *rows.shape[1:]) for name, rows in columns.items()}


config = embodied.Config(dreamerv3.configs["defaults"])
config = config.update(dreamerv3.configs["debug"]).update(SMALL)
env = make_env(config)
agent = dreamerv3.Agent(env.obs_space, env.act_space, embodied.Counter(), config)
batch = random_batch(env)
if hasattr(agent, "train_devices"):  # from 1.4.0, the caller moves the batch to the device
    batch = agent._convert_inps(batch, agent.train_devices)
_, _, metrics = agent.train(batch)
print("model loss", metrics["model_loss_mean"])
assert np.isfinite(metrics["model_loss_mean"])
