# `nox -s gpu`: does a CUDA cell work on this host? Every cell should pass.
format: 1
title: GPU acceptance

matrix:
  python: [3.11]
  cuda: [12]

repros:
  archive-build:
    description: A jaxlib from jax's archive, with cuDNN 8.
    script: repro.py
    matrix: {jax: [0.4.20]}
  plugin:
    description: The plugin, with cuDNN 9; on Docker, with the image's libraries.
    script: repro.py
    matrix: {jax: [0.5.0]}
  wheels:
    description: The plugin, with NVIDIA's wheels.
    script: repro.py
    matrix: {jax: [0.6.2]}
    cuda_libraries: wheels
