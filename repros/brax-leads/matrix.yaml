# Reproduce brax's cuBLAS failure on a GPU, and try each lead. docs/reference/repros.md says how to read the result.
format: 1
title: brax's SAC evaluation as reported, and with one thing changed at a time

matrix:
  python: [3.11]
  jax: [0.5.0]
  brax: [0.12.1]
  cuda: [12]

# The day of the report. CUDA 12.8's wheels came out just after it.
as_of: 2025-01-22
cuda_libraries: wheels

repros:
  as-reported: &reported
    description: The set-up of the report. The other repros are compared with this one.
    script: ../brax-sac-eval/repro.py
    env: {MUJOCO_GL: disable}  # nothing is rendered, and a base image has no OpenGL
    gpu_only: true
    timeout: 30m
    expect: {type: XlaRuntimeError, message: the requested functionality is not supported}

  width:
    <<: *reported
    description: A narrower policy. PPO was reported to work, and its policy has other shapes.
    matrix: {arg:--width: [128]}
  boxes:  # they raise the solver's constraints from 28 to 140
    <<: *reported
    description: A bare floor, as in MuJoCo's tutorial.
    matrix: {arg:--boxes: [0]}
  eval-envs:
    <<: *reported
    description: Another batch size for every product of the evaluation.
    matrix: {arg:--num-eval-envs: [64]}
  randomization:
    <<: *reported
    description: No domain randomization.
    matrix: {arg:--randomize: ["no"]}
  xla-flags:
    <<: *reported
    description: Other ways for XLA to run a matrix product.
    matrix:
      env:XLA_FLAGS:
        - --xla_gpu_triton_gemm_any=true
        - --xla_gpu_enable_cublaslt=true
        - --xla_gpu_autotune_level=0
        - --xla_gpu_enable_command_buffer=
  precision:
    <<: *reported
    description: Full float32 products, in place of TensorFloat-32.
    matrix: {env:JAX_DEFAULT_MATMUL_PRECISION: [highest]}
  cublas:
    <<: *reported
    description: An earlier and a later cuBLAS than the 12.6.4.1 of the report's day.
    matrix: {nvidia-cublas-cu12: [12.4.5.8, 12.9.1.4]}
