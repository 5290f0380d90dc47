# turbozero's bugs follow its own commits, so each repro runs on a checkout: pass
# `--source turbozero=PATH@REV`. docs/reference/repros.md says which commits each one fits.
format: 1
title: turbozero, from a checkout

matrix:
  python: [3.11]

repros:
  multinomial:
    description: LazyZero plays 2048. Its search must neither crash nor visit an illegal move.
    script: multinomial.py
    source: turbozero
    requires: &torch-era
      [torch==2.1.0, numpy, matplotlib, ipython, colorama, bottleneck, pyyaml, tqdm]
    as_of: &after-the-fixes 2023-11-20
    timeout: 5m
    bounds:
      illegal_visits: {max: 0}  # one commit stops the crash and keeps the bug
    expect: {type: RuntimeError, message: invalid multinomial distribution}

  infinite-loss:
    description: One AlphaZero train step on Othello, with a value head that always says 5.
    script: infinite_loss.py
    source: turbozero
    requires: *torch-era
    as_of: *after-the-fixes
    timeout: 5m
    bounds: {policy_loss: finite}
    expect: {type: OutOfBounds, message: "policy_loss is not finite: inf"}

  pmap-epoch:
    description: One epoch of the jax trainer on tic-tac-toe, across two devices.
    script: pmap_epoch.py
    source: turbozero
    matrix:
      jax: [0.4.35]
    requires: [flax<0.9, optax<0.2, orbax-checkpoint, chex, pgx, graphviz, wandb]
    as_of: 2024-12-22
    devices: 2
    timeout: 5m
    bounds:
      loss: finite
      replicas: {min: 2}
