# `nox -s gpu`: do CUDA cells work on this host? docs/gpu.md says how to read the result.
format: 1
title: GPU acceptance

matrix:
  python: [3.11]
  cuda: [12]

repros:
  # jax 0.6.2 suits every driver from 525 on, and every card from Maxwell to Blackwell.
  gpu-check:
    description: The compiler, cuBLAS and cuDNN; on Docker, from the image if it suits the driver.
    script: repro.py
    matrix: {jax: [0.6.2]}
  gpu-check-wheels:
    description: The same, with NVIDIA's wheels.
    script: repro.py
    matrix: {jax: [0.6.2]}
    cuda_libraries: wheels

  # These may be too old for the card.
  gpu-check-older:
    description: The same, with a jaxlib from jax's archive and cuDNN 8, and with an older plugin.
    script: repro.py
    matrix: {jax: [0.4.20, 0.5.0]}
  flightning-jvp:  # a cell of the published table
    description: The same failure in plain jax.
    script: ../flightning-jvp/repro.py
    matrix: {jax: [0.5.0]}
    expect:
      type: TypeError
      message: Custom JVP rule must produce primal and tangent outputs
