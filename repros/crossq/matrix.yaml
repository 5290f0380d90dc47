# CrossQ is a fork of sbx-rl, whose releases share most of its bugs: see docs/reference/repros.md.
format: 1
title: CrossQ's bug reports, through the releases of sbx-rl and a checkout

matrix:
  python: [3.11]

repros:
  key-array:
    description: sbx-rl annotates with jax.random.KeyArray, which jax 0.4.24 removed.
    script: key_array.py
    matrix:
      jax: [0.4.23, 0.4.24]
      sbx-rl: [0.9.1, 0.10.0]
      flax: [0.8.2]
    include:
      # This flax fails first, with an ImportError of its own that hides the bug.
      - {python: 3.11, jax: 0.4.24, sbx-rl: 0.9.1, flax: 0.7.4}
    # tensorflow-probability 0.24 stopped loading `substrates` as sbx-rl expects.
    requires: [torch==2.1.0, tensorflow-probability<0.24]
    as_of: &after-flax 2024-03-20  # flax 0.8.2 is younger than these releases of jax
    expect: {type: AttributeError, message: module 'jax.random' has no attribute 'KeyArray'}

  torch-conflict:
    description: torch 2.1.0 and jax's CUDA wheels ask for different NVIDIA libraries.
    resolve_only: true
    matrix:
      jax: [0.4.23, 0.4.25, 0.4.26, 0.4.30]
    requires: [torch==2.1.0, "jax[cuda12]"]
    expect: &conflict {type: ResolutionConflict, message: torch==2.1.0 depends on nvidia-}

  torch-conflict-reported:
    description: The same conflict, with the jax and the extra of the report.
    resolve_only: true
    matrix:
      jax: [0.4.19]
    requires: [torch==2.1.0, "jax[cuda12_pip]"]
    overrides: [jaxlib==0.4.19]  # the extra names a CUDA build that only jax's archive has
    expect: *conflict

  prepare-obs:
    description: A Dict observation that holds a vector and a scalar cannot be flattened.
    script: prepare_obs.py
    matrix:
      jax: [0.4.23]
      sbx-rl: [0.8.0]
    requires: [torch==2.1.0, tensorflow-probability<0.24, flax==0.8.2]
    as_of: *after-flax
    expect: {type: ValueError, message: all the input arrays must have same number of dimensions}

  finite-actions:
    description: >-
      SAC's actions and critic stay finite over 300 steps. This does not reproduce CrossQ's
      divergence at 100,000 steps, and a pass says nothing of it.
    script: finite_actions.py
    matrix:
      jax: [0.4.24]
      sbx-rl: [0.10.0]
    requires: [torch==2.1.0, tensorflow-probability<0.24, flax==0.8.2]
    as_of: *after-flax
    bounds: {action: finite, critic_loss: finite}

  running-statistics:
    description: >-
      The critic's running statistics must be an average, not the last batch's. This is the likely
      cause of CrossQ's divergence at 100,000 steps, which itself is not run.
    script: running_statistics.py
    source: crossq
    matrix:
      jax: [0.4.19]
    requires:
      - torch==2.1.0
      - stable-baselines3==2.1.0
      - flax==0.7.4
      - optax==0.1.7
      - rlax==0.1.6
      - tensorflow-probability==0.21.0
      - mujoco==2.3.7
      - imageio
      - shimmy==1.3.0
    as_of: 2023-11-20  # the time of the versions that CrossQ pins
    timeout: 10m
    bounds:
      last_batch_share: {max: 0.5}  # one batch must not outweigh all those before it
    expect: {type: OutOfBounds, message: last_batch_share is above}
