"""Train CrossQ briefly, and measure how much its critic depends on the one batch before.

The checkout's own train.py chooses the momentum. Batch renormalisation trains with its running
statistics only from update 100,000 on, so this sets its counter and does not wait for that.
It shows a fault that sets in there. It does not run the reported divergence: with these narrow
critics, 2,000 updates on each side of that point made neither 83e6bda nor eee3636 diverge.
"""

import os
import runpy
import sys
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import sbx

UPDATES = 500  # enough for an average with a momentum of 0.99 to forget how it began
WARM_UP = 100_000


class ShortSAC(sbx.SAC):
    def __init__(self, *args, **settings):
        settings["policy_kwargs"]["net_arch"]["qf"] = [256, 256]  # 2048 is too slow on a CPU
        settings.update(buffer_size=10_000, tensorboard_log=None)
        super().__init__(*args, **settings)

    def learn(self, **_):
        return super().learn(self.learning_starts + UPDATES)


def train():
    sbx.SAC = ShortSAC
    for name in ("wandb", "wandb.integration", "wandb.integration.sb3"):
        sys.modules[name] = mock.MagicMock()  # so that nothing is logged or sent
    script = str(Path(sbx.__file__).parents[1] / "train.py")
    seed = os.environ.get("REPROMATRIX_SEED", "0")
    sys.argv = [script, "-algo", "crossq", "-env", "HalfCheetah-v4", "-seed", seed]
    return runpy.run_path(script, run_name="__main__")["model"]


def sample():
    batch = model.replay_buffer.sample(2 * model.batch_size)  # CrossQ joins two for each pass
    return batch.observations.numpy(), batch.actions.numpy()


@jax.jit
def forward(statistics, batch):
    """The critic's values as training sees them, and its new statistics. No weight changes."""
    variables = {"params": critic.params, "batch_stats": statistics}
    values, changed = critic.apply_fn(variables, *batch, train=True, mutable=["batch_stats"])
    return values, changed["batch_stats"]


def after(batch, updates):
    """The critic's statistics if `batch` was the last of that many updates."""
    statistics = jax.tree_util.tree_map_with_path(
        lambda path, leaf: np.full_like(leaf, updates - 1) if path[-1].key == "steps" else leaf,
        critic.batch_stats,
    )
    return forward(statistics, batch)[1]


def value_shift(updates):
    """How far the values of `probe` move when the batch before it is swapped for another."""
    first, second = (forward(after(batch, updates), probe)[0] for batch in (one, other))
    return np.abs(first - second).mean()


def last_batch_share():
    """How much of the difference between two batches shows in the running mean of the input."""
    layers = [after(batch, UPDATES)["VmapCritic_0"]["BatchRenorm_0"] for batch in (one, other)]
    kept = layers[0]["mean"][0] - layers[1]["mean"][0]
    given = np.hstack(one).mean(axis=0) - np.hstack(other).mean(axis=0)
    return np.linalg.norm(kept) / np.linalg.norm(given)


model = train()
critic = model.policy.qf_state
one, other, probe = sample(), sample(), sample()
print(f"metric: last_batch_share={last_batch_share():.3g}")
print(f"metric: shift_in_warm_up={value_shift(WARM_UP - 1):.3g}")
print(f"metric: shift_after_warm_up={value_shift(WARM_UP):.3g}")
