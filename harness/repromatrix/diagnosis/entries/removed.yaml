# What jax has removed. The use is often in a library, which then needs the upgrade.

- id: jax-device-array-removed
  message: [no attribute 'DeviceArray', cannot import name 'DeviceArray']
  cause: DeviceArray left jax.interpreters.xla in jax 0.4.11 and jax.numpy in 0.4.14.
  remedy: Use jax.Array, or upgrade the library in the last frames, or pin jax<0.4.11.
  only_on: jax>=0.4.11
  fixes: [{bounds: jax<0.4.11}]
  source: &changelog jax-ml/jax CHANGELOG.md

- id: jax-shaped-array-removed
  message: ["'jax' has no attribute 'ShapedArray'", cannot import name 'ShapedArray' from 'jax']
  cause: jax 0.4.14 removed jax.ShapedArray.
  remedy: Use jax.core.ShapedArray, or upgrade the library in the last frames, or pin jax<0.4.14.
  only_on: jax>=0.4.14
  fixes: [{bounds: jax<0.4.14}]
  source: *changelog

- id: jax-key-array-removed
  message: [no attribute 'KeyArray', cannot import name 'KeyArray']
  cause: jax 0.4.24 removed jax.random.KeyArray.
  remedy: Use jax.Array, or upgrade the library in the last frames, or pin jax<0.4.24.
  if_mentioned: [[crossq, CrossQ uses it.], [sbx/, sbx-rl 0.10.0 no longer uses it.]]
  only_on: jax>=0.4.24
  fixes: [{bounds: jax<0.4.24}]
  source: *changelog

- id: jax-linear-util-removed
  message:
    - cannot import name 'linear_util' from 'jax'
    - "'jax' has no attribute 'linear_util'"
    - No module named 'jax.linear_util'
  cause: jax 0.4.24 removed jax.linear_util.
  remedy: Use jax.extend.linear_util, or upgrade the library in the last frames, or pin jax<0.4.24.
  if_mentioned: [[flax/, flax 0.7.4 uses it.]]
  only_on: jax>=0.4.24
  fixes: [{bounds: jax<0.4.24}]
  source: *changelog

- id: jax-config-define-removed
  message: "'Config' object has no attribute 'define_"
  cause: jax 0.4.25 no longer has the jax.config.define_* methods that flax 0.7.4 calls.
  remedy: Upgrade flax (0.8.2 works), or use the jax of that flax's day.
  only_on: jax>=0.4.25
  fixes: [{bounds: jax<0.4.25}]
  source: "run: jax 0.4.25, flax 0.7.4"

- id: jax-config-module-removed
  message: [cannot import name 'config' from 'jax.config', No module named 'jax.config']
  cause: "`from jax.config import config` stopped working in jax 0.4.25."
  remedy: Write `from jax import config`, or pin jax<0.4.25.
  only_on: jax>=0.4.25
  fixes: [{bounds: jax<0.4.25}]
  source: *changelog

- id: jax-maps-removed
  message:
    - No module named 'jax.experimental.maps'
    - cannot import name 'maps' from 'jax.experimental'
    - "'jax.experimental' has no attribute 'maps'"
  cause: jax 0.4.31 removed jax.experimental.maps, and xmap with it.
  remedy: Use shard_map, or upgrade the library in the last frames, or pin jax<0.4.31.
  only_on: jax>=0.4.31
  fixes: [{bounds: jax<0.4.31}]
  source: *changelog

- id: jax-xla-computation-removed
  message: [xla_computation is deleted, no attribute 'xla_computation']
  cause: jax 0.4.34 removed jax.xla_computation.
  remedy: Use jax.jit(f).lower(...), or pin jax<0.4.34.
  only_on: jax>=0.4.34
  fixes: [{bounds: jax<0.4.34}]
  source: *changelog

- id: jax-host-callback-removed
  message: host_callback has been deprecated
  cause: jax 0.4.35 removed jax.experimental.host_callback.
  remedy: Use jax.pure_callback, jax.experimental.io_callback or jax.debug, or pin jax<0.4.35.
  only_on: jax>=0.4.35
  fixes: [{bounds: jax<0.4.35}]
  source: *changelog

- id: jax-tree-map-removed
  message: [jax.tree_map was removed, "'jax' has no attribute 'tree_map'"]
  cause: jax 0.6.0 removed jax.tree_map.
  remedy: Use jax.tree_util.tree_map, or upgrade the library in the last frames, or pin jax<0.6.
  only_on: jax>=0.6
  fixes: [{bounds: jax<0.6}]
  source: *changelog
