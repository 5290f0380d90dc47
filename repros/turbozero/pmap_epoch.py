"""One epoch of turbozero's jax trainer on tic-tac-toe, on every device that the cell has."""

import os

import jax
import optax
import pgx
from core.evaluators.alphazero import AlphaZero
from core.evaluators.evaluation_fns import make_nn_eval_fn
from core.evaluators.mcts.action_selection import PUCTSelector
from core.evaluators.mcts.mcts import MCTS
from core.memory.replay_memory import EpisodeReplayBuffer
from core.networks.azresnet import AZResnet, AZResnetConfig
from core.training.loss_fns import az_default_loss_fn
from core.training.train import Trainer
from core.types import StepMetadata

game = pgx.make("tic_tac_toe")


def described(state):
    return state, StepMetadata(
        rewards=state.rewards,
        action_mask=state.legal_action_mask,
        terminated=state.terminated,
        cur_player_id=state.current_player,
        step=state._step_count,
    )


def observe(state):
    return state.observation.astype("float32")


class ReportingTrainer(Trainer):
    def log_metrics(self, metrics, *args, **kwargs):
        print(f"metric: loss={float(metrics['loss'])}")


net = AZResnet(AZResnetConfig(policy_head_out_size=game.num_actions, num_blocks=1, num_channels=4))
trainer = ReportingTrainer(
    batch_size=4,
    train_batch_size=4,
    warmup_steps=10,  # as below, so that it compiles once; a game has at most 9 moves
    collection_steps_per_epoch=10,
    train_steps_per_epoch=1,
    nn=net,
    loss_fn=az_default_loss_fn,
    optimizer=optax.sgd(0.01),
    evaluator=AlphaZero(MCTS)(
        eval_fn=make_nn_eval_fn(net, observe),
        action_selector=PUCTSelector(),
        branching_factor=game.num_actions,
        max_nodes=8,
        num_iterations=4,
    ),
    memory_buffer=EpisodeReplayBuffer(capacity=32),
    max_episode_steps=10,
    env_step_fn=lambda state, action: described(game.step(state, action)),
    env_init_fn=lambda key: described(game.init(key)),
    state_to_nn_input_fn=observe,
    testers=[],
    ckpt_dir=os.path.abspath("checkpoints"),  # the trainer erases it, and its default is shared
)
done = trainer.train_loop(seed=int(os.environ.get("REPROMATRIX_SEED", "0")), num_epochs=1)
weights = jax.tree_util.tree_leaves(done.train_state.params)[0]
print(f"metric: replicas={len(weights.devices())}")
