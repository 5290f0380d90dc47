# Failures first met in one project's code.

- id: delete-on-tracer
  type: [ConcretizationTypeError]
  message: The delete() method was called on
  cause: The code calls .delete() on an array inside jit, which is an error from jax 0.4.4.
  remedy: Drop the .delete() call, or go back to jax 0.4.3.
  if_mentioned: [[dreamerv3, dreamerv3 makes that call in ninjax.py; install dreamerv3>=1.3.0.]]
  fixes: [{bounds: jax<0.4.4}]
  source: "run: jax 0.4.3 passes; 0.4.4 fails"

- id: dreamerv3-configs-missing
  type: FileNotFoundError
  message: [dreamerv3/configs.yaml, 'dreamerv3\\configs.yaml']
  cause: dreamerv3 1.1.1 was published without its configs.yaml.
  remedy: Install dreamerv3>=1.3.0.
  source: "run: dreamerv3 1.1.1"

- id: custom-jvp-float0
  type: TypeError
  message: Custom JVP rule must produce primal and tangent outputs
  also: float0
  cause: >-
    A custom_jvp rule gives an integer output or a PRNG key an ordinary tangent. From jax 0.4.34
    that tangent must have the dtype float0.
  remedy: >-
    Return numpy.zeros(output.shape, jax.dtypes.float0) as that output's tangent, or pin
    jax<=0.4.33.
  if_mentioned: [[flightning, flightning's quadrotor step has such a rule.]]
  fixes: [{bounds: jax<0.4.34}]
  source: "run: jax 0.4.33 passes; 0.4.34 and 0.4.35 fail"

- id: scan-needs-xs
  type: TypeError
  message: "scan() missing 1 required positional argument: 'xs'"
  cause: The code calls jax.lax.scan without xs, which this jax is too old to allow.
  remedy: Pass xs=None, or use a newer jax (0.4.30 accepts the call).
  only_on: jax<0.4.30
  fixes: [{bounds: jax>=0.4.30}]
  source: "run: jax 0.4.25"

- id: flax-rng-dictionary
  type: InvalidRngError
  message: should be a dictionary mapping strings to
  cause: flax was given rngs that it does not take for a key or a dictionary of keys.
  remedy: 'Pass rngs as {"params": jax.random.PRNGKey(0)}, or use a newer jax and flax.'
  source: "run: flax 0.6.11, jax 0.4.13"

- id: flax-typed-key
  type: InvalidRngError
  message: RNGs should be of shape (2,) or KeyArray
  also: PRNGKeyArrayImpl
  cause: flax was given a typed key, from jax.random.key, and this flax knows only raw keys.
  remedy: Make the key with jax.random.PRNGKey, or use a newer jax and flax.
  if_mentioned: [[flightning, flightning's code is newer than the flax and jax of mid-2023.]]
  source: "run: flax 0.6.11, jax 0.4.13"

- id: sbx-scalar-observation
  type: [ValueError, AxisError]
  message:
    - all the input arrays must have same number of dimensions
    - is out of bounds for array of dimension
  also: prepare_obs
  cause: >-
    prepare_obs concatenates the parts of a Dict observation, and a part with the shape () has one
    dimension too few.
  remedy: Give each scalar part of the observation space the shape (1,).
  if_mentioned: [[crossq, CrossQ has this code from sbx-rl.]]
  source: "run: sbx-rl 0.8.0"

- id: multinomial-invalid
  type: RuntimeError
  message: [invalid multinomial distribution, probability tensor contains either]
  cause: torch.multinomial was given NaN, infinite or all-zero weights.
  remedy: Mask with torch.where. Multiplying a score of -inf by zero gives NaN.
  if_mentioned:
    - [turbozero, turbozero does so from 3460c92. Use 3cd371a or later; 7ff797d only hides the crash.]
  source: "run: a masked score that overflows"
