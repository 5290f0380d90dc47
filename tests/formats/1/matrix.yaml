format: 1
matrix:
  python: [3.11]
  jax: [0.4.33, 0.4.34]
repros:
  jvp:
    script: repro.py
    expect: {type: TypeError, message: Custom JVP rule}
