"""Train sbx-rl's SAC briefly, and report its largest action and its critic's last loss.

CrossQ was reported to diverge after 100,000 steps. This is far too short to show that.
"""

import os

import numpy as np
from sbx import SAC

model = SAC(
    "MlpPolicy",
    "Pendulum-v1",
    buffer_size=512,
    batch_size=16,
    learning_starts=50,
    policy_kwargs={"net_arch": [16]},
    seed=int(os.environ.get("REPROMATRIX_SEED", "0")),
)
model.learn(300)
# numpy's max is NaN if any action is.
print(f"metric: action={np.abs(model.replay_buffer.actions).max()}")
print(f"metric: critic_loss={model.logger.name_to_value.get('train/critic_loss')}")
