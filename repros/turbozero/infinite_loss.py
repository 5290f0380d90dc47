"""Play Othello with a value head that always says 5, train once, and report the policy loss.

The search scores an illegal move 0. Values outside [0, 1] push the legal moves below that, so the
target policy gains illegal moves, whose logits the loss has masked with float32's minimum.
"""

import torch
import torch_trainer

trainer = torch_trainer.load(
    "othello_tiny.yaml",
    search={"num_iters": 8, "max_nodes": 8},
    parallel_envs=4,
    replay_memory_min_size=1,
)
trainer.model.register_forward_hook(lambda _, __, out: (out[0], torch.full_like(out[1], 5)))
trainer.fill_replay_memory()
trainer.model.train()
policy_loss = trainer.training_step()[0]
print(f"metric: policy_loss={policy_loss}")
