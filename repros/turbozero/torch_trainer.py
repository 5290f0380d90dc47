"""The trainer of turbozero's torch years, built from an example config of the checkout."""

import argparse
import os
import random
from pathlib import Path

import torch
import turbozero
import yaml


def load(example, search=None, **train):
    """`train` and `search` replace settings of the trainer and of its tree search."""
    checkout = Path(turbozero.__file__).parent
    config = yaml.safe_load((checkout / "example_configs" / example).read_text())
    settings = config["train_mode_config"]
    settings.update(train)
    settings["algo_config"].update(search or {})
    settings["test_config"]["episodes_per_epoch"] = 0
    Path("config.yaml").write_text(yaml.safe_dump(config))

    seed = int(os.environ.get("REPROMATRIX_SEED", "0"))
    torch.manual_seed(seed)
    random.seed(seed)  # the replay memory samples with it
    torch.set_num_threads(1)  # the tensors are tiny
    args = argparse.Namespace(
        config="config.yaml", checkpoint="", gpu=False, debug=True, verbose=False
    )
    return turbozero.load_trainer(args, interactive=False)
