# Where each test log comes from, and what must be found in it.
#
# captured: NAME.log is the output of a real run on a CPU; ../recapture.py makes it again.
#   `packages` are resolved as of the date, `no_deps` are added alone. Paths are made neutral, and
#   a long log loses its middle.
# error: the exception's class. findings: the catalogue's ids, in order.

environments:
  - &jax-0-4-13 {python: "3.11", as_of: "2023-07-01", packages: jax==0.4.13 jaxlib==0.4.13}
  - &jax-0-4-25 {python: "3.11", as_of: "2024-03-04", packages: jax==0.4.25 jaxlib==0.4.25}
  - &jax-0-4-35 {python: "3.11", as_of: "2024-10-29", packages: jax==0.4.35 jaxlib==0.4.35}
  - &jax-0-6-0 {python: "3.11", as_of: "2025-04-24", packages: jax==0.6.0 jaxlib==0.6.0}
  - &dreamerv3
    python: "3.11"
    as_of: "2024-03-04"
    packages: jax==0.4.25 jaxlib==0.4.25 optax tensorflow-probability rich ruamel.yaml<0.18 cloudpickle
    no_deps: dreamerv3==1.1.0
    repro: dreamerv3-example
  - &chained-code |
    def load():
        try:
            return {}["rate"]
        except KeyError as missing:
            raise ValueError("no rate in the config: KeyError: 'rate'\nAdd one.") from missing
    load()

captured:
  chained-3.7: {python: "3.7", code: *chained-code, error: ValueError, findings: [unknown]}
  chained-3.13: {python: "3.13", code: *chained-code, error: ValueError, findings: [unknown]}
  syntax-error:
    python: "3.8"
    code: "match 1:\n    case 1: pass"
    error: SyntaxError
    findings: [python-syntax]
  annotation-too-new:
    python: "3.8"
    code: "def first(items: list[int]): ..."
    error: TypeError
    findings: [python-annotation]
  exception-group:
    python: "3.12"
    code: |
      import asyncio
      async def fail(): raise KeyError("rate")
      async def main():
          async with asyncio.TaskGroup() as group: group.create_task(fail())
      asyncio.run(main())
    error: ExceptionGroup
    findings: [unknown]
  ignored-at-exit:
    python: "3.11"
    code: |
      class Writer:
          def __del__(self): self.file.close()
      writer = Writer()
      1 / 0
    error: ZeroDivisionError
    findings: [unknown]
  segfault:
    python: "3.11"
    code: "import ctypes; ctypes.string_at(0)"
    command: python -X faulthandler bug.py
    error: SIGSEGV
    findings: [segmentation-fault]
  host-memory:
    python: "3.11"
    code: "bytearray(1 << 60)"
    error: MemoryError
    findings: [host-out-of-memory]
  no-distutils:
    python: "3.12"
    code: import distutils
    error: ModuleNotFoundError
    findings: [stdlib-module-removed]
  no-pkg-resources:
    python: "3.12"
    code: import pkg_resources
    error: ModuleNotFoundError
    findings: [pkg-resources-missing]
  no-module:
    python: "3.12"
    code: import flax
    error: ModuleNotFoundError
    findings: [module-missing]
  rich-chained:
    python: "3.11"
    as_of: "2025-04-24"
    packages: rich
    code: *chained-code
    command: python -c "import rich.traceback as t; t.install(show_locals=True); import bug"
    env: {FORCE_COLOR: "1", TERM: xterm-256color, COLUMNS: "80"}
    error: ValueError
    findings: [unknown]
  ipython-chained:
    python: "3.11"
    as_of: "2025-04-24"
    packages: ipython
    code: *chained-code
    command: ipython --HistoryManager.enabled=False --ipython-dir=. bug.py
    error: ValueError
    findings: [unknown]
  ipython-7-chained:
    python: "3.7"
    as_of: "2023-01-01"
    packages: ipython
    code: *chained-code
    command: ipython --HistoryManager.enabled=False --ipython-dir=. bug.py
    error: ValueError
    findings: [unknown]
  pytest-chained:
    python: "3.11"
    as_of: "2025-04-24"
    packages: pytest
    code: |
      def test_load():
          try:
              {}["rate"]
          except KeyError as missing:
              raise ValueError("no rate in the config\nAdd one.") from missing
    command: pytest -q bug.py
    error: ValueError
    findings: [unknown]
  numpy-overflow:
    <<: &numpy-2-0 {python: "3.11", as_of: "2024-09-01", packages: numpy==2.0.2}
    code: "import numpy as np; np.int8(1) + 300"
    error: OverflowError
    findings: [numpy-2-overflow]
  numpy-copy:
    <<: *numpy-2-0
    code: "import numpy as np; np.array([1], copy=False)"
    error: ValueError
    findings: [numpy-2-copy]
  numpy-allow-pickle:
    <<: *numpy-2-0
    code: "import numpy as np; np.save('a', {}); np.load('a.npy')"
    error: ValueError
    findings: [numpy-allow-pickle]
  numpy-pickle:
    python: "3.11"
    as_of: "2024-09-01"
    packages: numpy==1.26.4
    # It is what numpy 2 refers to in the pickle of an array.
    code: import pickle; pickle.loads(b"cnumpy._core.numeric\n_frombuffer\n.")
    error: ModuleNotFoundError
    findings: [numpy-2-pickle]
  httpx-proxies:
    python: "3.11"
    as_of: "2024-12-10"
    packages: openai==1.54.0 httpx==0.28.1
    code: import openai; openai.OpenAI(api_key="none")
    error: TypeError
    findings: [httpx-proxies-removed]
  equinox-closure:
    python: "3.11"
    as_of: "2024-09-18"
    packages: jax==0.4.33 jaxlib==0.4.33 equinox==0.11.6
    code: |
      import equinox.internal as eqxi, jax, jax.numpy as jnp
      def total(xs):
          return eqxi.scan(lambda carry, x: (carry, x), 0, xs, kind="checkpointed")[1].sum()
      jax.jit(jax.grad(total))(jnp.arange(4.0))
    error: ValueError
    findings: [equinox-closure-converted]
  flax-trace-level:
    python: "3.11"
    as_of: "2024-12-10"
    packages: jax==0.4.36 jaxlib==0.4.36 flax==0.9.0
    code: "import flax.linen as nn, jax; nn.Dense(1).init(jax.random.key(0), jax.numpy.ones(1))"
    error: AttributeError
    findings: [flax-trace-level]

  flightning-jvp:
    <<: *jax-0-4-35
    repro: flightning-jvp
    error: TypeError
    findings: [custom-jvp-float0]
  flightning-jvp-ipython:
    <<: *jax-0-4-35
    packages: jax==0.4.35 jaxlib==0.4.35 ipython
    repro: flightning-jvp
    command: ipython --HistoryManager.enabled=False --ipython-dir=. bug.py
    error: TypeError
    findings: [custom-jvp-float0]
  before-transformation:
    <<: *jax-0-4-35
    code: |
      import jax
      jax.grad(lambda x: jax.lax.while_loop(lambda y: y < 9, lambda y: y * 2, x))(1.0)
    error: ValueError
    findings: [unknown]
  unfiltered-trace:
    <<: *jax-0-4-13
    code: "import jax; jax.jit(lambda x: 1 if x else 0)(1.0)"
    error: ConcretizationTypeError
    findings: [traced-value-needed]
  dreamerv3-delete:
    <<: *dreamerv3
    error: ConcretizationTypeError
    findings: [delete-on-tracer]
  dreamerv3-gpu:
    <<: *dreamerv3
    env: {REPROMATRIX_DEVICE: gpu}
    error: RuntimeError
    findings: [gpu-backend-absent]
  dreamerv3-configs:
    <<: *dreamerv3
    no_deps: dreamerv3==1.1.1
    error: FileNotFoundError
    findings: [dreamerv3-configs-missing]
  flightning-scan:
    <<: *jax-0-4-25
    packages: jax==0.4.25 jaxlib==0.4.25 flax optax chex matplotlib tqdm pyyaml jax_dataclasses distrax
    repro: flightning-bptt
    source: flightning
    error: TypeError
    findings: [scan-needs-xs]
  jax-tree:
    <<: *jax-0-4-13
    code: "import jax; jax.tree"
    error: AttributeError
    findings: [jax-tree-too-new]
  flax-rng:
    <<: *jax-0-4-13
    packages: jax==0.4.13 jaxlib==0.4.13 flax==0.6.11
    # flax alone, with the kind of argument that raises it.
    code: |
      import flax.linen, jax
      flax.linen.Dense(1).apply({}, jax.numpy.ones(1), rngs=jax.random.PRNGKey(0))
    error: InvalidRngError
    findings: [flax-rng-dictionary, cpu-fallback-old-jax]
  flax-typed-key:
    <<: *jax-0-4-13
    packages: jax==0.4.13 jaxlib==0.4.13 flax==0.6.11
    code: |
      import flax.linen, jax
      flax.linen.Dense(1).init(jax.random.key(0), jax.numpy.ones(1))
    error: InvalidRngError
    findings: [flax-typed-key, cpu-fallback-old-jax]
  prepare-obs:
    <<: *jax-0-4-25
    # sbx-rl imports torch, so this is its failing numpy call alone.
    code: |
      import numpy as np
      def prepare_obs(parts): return np.concatenate(parts, axis=1)
      prepare_obs([np.zeros((1, 3)), np.zeros(1)])
    error: ValueError
    findings: [sbx-scalar-observation]

  no-jaxlib:
    <<: *jax-0-4-25
    packages: jax==0.4.25
    code: import jax
    error: ModuleNotFoundError
    findings: [jaxlib-missing]
  jaxlib-newer:
    <<: *jax-0-4-25
    no_deps: jaxlib==0.4.35
    code: import jax
    error: RuntimeError
    findings: [jaxlib-too-new]
  jaxlib-older:
    <<: *jax-0-4-25
    no_deps: jaxlib==0.4.13
    code: import jax
    error: RuntimeError
    findings: [jaxlib-too-old]
  numpy-2:
    <<: *jax-0-4-25
    as_of: "2024-07-01"
    code: "import jax; print(jax.numpy.ones(2))"
    error: AttributeError
    findings: [numpy-2-abi]
  scipy-1.13:
    <<: *jax-0-4-13
    as_of: "2024-05-01"
    code: import jax.scipy.linalg
    error: AttributeError
    findings: [scipy-tril-removed]
  ml-dtypes:
    <<: *jax-0-4-13
    packages: ml_dtypes==0.2.0 numpy scipy opt_einsum
    # jaxlib 0.4.11 has left the index, so this is the attribute that it reads.
    no_deps: ml_dtypes==0.3.1
    code: "import ml_dtypes; ml_dtypes.float8_e4m3b11"
    error: AttributeError
    findings: [ml-dtypes-float8-renamed]
  nvcc-namespace:
    <<: *jax-0-4-35
    no_deps: nvidia-cuda-nvcc-cu12==12.9.86
    code: import jax
    error: TypeError
    findings: [nvcc-namespace-package]
  cpu-fallback:
    <<: *jax-0-4-13
    code: "import jax; print(jax.devices())"
    error: null
    findings: [cpu-fallback-old-jax]
  cuda-asked-of-cpu-jaxlib:
    <<: *jax-0-4-25
    code: "import jax; jax.devices()"
    env: {JAX_PLATFORMS: cuda}
    error: RuntimeError
    findings: [gpu-backend-absent]
  no-device-nodes:
    <<: *jax-0-4-35
    code: "import jax; jax.devices()"
    env: {JAX_PLATFORMS: cuda}
    error: AssertionError
    findings: [cuda-skipped]
  other-backends:
    <<: *jax-0-4-25
    code: "import logging, jax; logging.basicConfig(level='INFO'); jax.devices(); 1 / 0"
    error: ZeroDivisionError
    findings: [unknown, other-backends-absent]
  no-visible-gpu:
    <<: *jax-0-4-25
    no_deps: jax-cuda12-pjrt==0.4.25
    code: "import jax; jax.devices()"
    env: {JAX_PLATFORMS: cuda}
    error: RuntimeError
    findings: [no-visible-gpu]
  plugin-mismatch:
    <<: *jax-0-4-35
    no_deps: jax-cuda12-pjrt==0.4.25
    code: "import jax; print(jax.devices())"
    error: TypeError
    findings: [pjrt-plugin-mismatch]

  device-array:
    <<: *jax-0-4-25
    code: "import jax; jax.numpy.DeviceArray"
    error: AttributeError
    findings: [jax-device-array-removed]
  shaped-array:
    <<: *jax-0-4-25
    code: "import jax; jax.ShapedArray"
    error: AttributeError
    findings: [jax-shaped-array-removed]
  key-array:
    <<: *jax-0-4-25
    code: "import jax; jax.random.KeyArray"
    error: AttributeError
    findings: [jax-key-array-removed]
  config-define:
    <<: *jax-0-4-25
    packages: jax==0.4.25 jaxlib==0.4.25 flax==0.7.4
    code: import flax.linen
    error: AttributeError
    findings: [jax-config-define-removed]
  tfp-behind-jax:
    python: "3.11"
    as_of: "2025-08-01"
    packages: jax==0.7.0 tensorflow-probability==0.25.0
    code: from tensorflow_probability.substrates.jax import distributions
    error: AttributeError
    findings: [tfp-behind-jax]
  linear-util:
    <<: *jax-0-4-25
    code: from jax import linear_util
    error: ImportError
    findings: [jax-linear-util-removed]
  config-object:
    <<: *jax-0-4-25
    code: from jax.config import config
    error: ImportError
    findings: [jax-config-module-removed]
  config-module:
    <<: *jax-0-4-35
    code: from jax.config import config
    error: ModuleNotFoundError
    findings: [jax-config-module-removed]
  experimental-maps:
    <<: *jax-0-4-35
    code: from jax.experimental import maps
    error: ImportError
    findings: [jax-maps-removed]
  xla-computation:
    <<: *jax-0-4-35
    code: "import jax; jax.xla_computation"
    error: AttributeError
    findings: [jax-xla-computation-removed]
  host-callback:
    <<: *jax-0-4-35
    code: "from jax.experimental import host_callback; host_callback.call(print, 1)"
    error: NotImplementedError
    findings: [jax-host-callback-removed]
  tree-map:
    <<: *jax-0-6-0
    code: "import jax; jax.tree_map"
    error: AttributeError
    findings: [jax-tree-map-removed]
  numpy-alias:
    <<: *jax-0-6-0
    code: "import numpy; numpy.float_"
    error: AttributeError
    findings: [numpy-name-removed]
  xla-memory:
    <<: *jax-0-4-35
    code: "import jax; jax.numpy.ones((1 << 24, 1 << 24)).block_until_ready()"
    error: XlaRuntimeError
    findings: [device-out-of-memory]
  tensorflow-noise:
    python: "3.11"
    as_of: "2024-03-04"
    packages: tensorflow==2.15.0.post1
    code: "import tensorflow; 1 / 0"
    error: ZeroDivisionError
    findings: [unknown, tensorrt-absent, factory-registered-twice, cpu-instructions-notice]

  uv-no-jaxlib:
    python: "3.10"
    command: uv pip install --dry-run jaxlib==0.4.4
    error: null
    findings: [jaxlib-not-on-index]
  pip-no-jaxlib:
    python: "3.10"
    as_of: "2025-04-24"
    packages: pip
    command: pip install jaxlib==0.4.4
    error: null
    findings: [jaxlib-not-on-index]
  uv-no-pjrt:
    python: "3.11"
    command: uv pip install --dry-run jax-cuda12-plugin==0.4.22
    error: null
    findings: [pjrt-not-on-index]
  uv-python-too-old:
    python: "3.8"
    command: uv pip install --dry-run jax==0.4.30
    error: null
    findings: [python-not-supported]
  uv-no-wheel:
    python: "3.13"
    command: uv pip install --dry-run jaxlib==0.4.25
    error: null
    findings: [no-wheel-for-python]
  uv-conflict:
    python: "3.11"
    command: uv pip install --dry-run jax==0.4.35 numpy==1.23.5
    error: null
    findings: [requirements-conflict]
  uv-gym:
    python: "3.11"
    command: uv pip install gym==0.19.0
    error: null
    findings: [gym-metadata-invalid]
  uv-build:
    python: "3.12"
    command: uv pip install numpy==1.23.5
    error: ModuleNotFoundError
    findings: [stdlib-module-removed]
  uv-flat-layout:
    python: "3.12"
    code: ""
    command: sh -c "touch other.py pyproject.toml && uv pip install ."
    error: null
    findings: [flat-layout]
  file-missing:
    python: "3.12"
    code: open("data/x.csv")
    error: FileNotFoundError
    findings: [file-missing]
  variable-unset:
    python: "3.12"
    code: import os; os.environ["WANDB_MODE"]
    error: KeyError
    findings: [variable-unset]
  uv-no-compiler:
    python: "3.12"
    command: uv pip install --no-cache --no-binary ujson ujson==5.8.0
    env: {CC: /no/compiler, CXX: /no/compiler}
    error: null
    findings: [build-failed]
  pip-no-release:
    python: "3.10"
    as_of: "2025-04-24"
    packages: pip
    command: pip install jax==0.4.99
    error: null
    findings: [package-not-found]
  uv-torch-conflict:
    python: "3.11"
    command: sh -c "echo torch==2.1.0 jax[cuda12]==0.4.25 | xargs -n1 | uv pip compile -"
    error: null
    findings: [nvidia-wheels-conflict]
  dataclass-default:
    python: "3.11"
    code: |
      import dataclasses
      @dataclasses.dataclass
      class Params:
          weights: list = bytearray(2)
    error: ValueError
    findings: [dataclass-mutable-default]
  collections-alias:
    python: "3.11"
    code: from collections import Mapping
    error: ImportError
    findings: [collections-alias-removed]
  protobuf-4:
    python: "3.11"
    as_of: "2023-07-01"
    packages: tensorboardX==2.1 protobuf==4.23.3
    code: import tensorboardX
    error: TypeError
    findings: [protobuf-too-new]
  yaml-loader:
    python: "3.11"
    as_of: "2023-08-01"
    packages: pyyaml==6.0.1
    code: import yaml; yaml.load("a")
    error: TypeError
    findings: [yaml-needs-loader]
  gym-step:
    python: "3.11"
    as_of: "2023-08-01"
    packages: gym==0.26.2
    code: |
      import gym
      env = gym.make("CartPole-v1")
      env.reset()
      observation, reward, done, info = env.step(0)
    error: ValueError
    findings: [gym-step-changed]
  uv-sklearn:
    python: "3.11"
    command: uv pip install sklearn==0.0.post12
    error: null
    findings: [sklearn-stub]

# composed: written around the quoted message, and not the output of any run. These entries have no
# real capture, for want of what `needs` names. `type` is an error that a run reports with no log.
composed:
  ptx-newer-than-driver:
    needs: a GPU
    log: "RuntimeError: CUDA error: the provided PTX was compiled with an unsupported toolchain."
  nvjitlink-too-old:
    needs: two CUDA installations
    log: "ImportError: /env/libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12"
  cuda-libraries-mismatch:
    needs: a GPU
    log: "jaxlib._jax.XlaRuntimeError: INTERNAL: operation gpusolverDnCreate(&handle) failed: cuSolver internal error"
  custom-call-mismatch:
    needs: a GPU
    log: "TypeError: register_custom_call_target(): incompatible function arguments."
  glibc-too-old:
    needs: an old system
    log: "ImportError: /lib64/libm.so.6: version `GLIBC_2.27' not found (required by /env/x.so)"
  executable-stack-refused:
    needs: glibc 2.41
    log: "ImportError: libtorch_cpu.so: cannot enable executable stack as shared object requires: Invalid argument"
  libstdcxx-too-old:
    needs: an old system
    log: "ImportError: /lib64/libstdc++.so.6: version `GLIBCXX_3.4.29' not found (required by /env/x.so)"
  numpy-2-name-removed:
    needs: nothing; the names were compared between numpy 1.26.4 and 2.0.2
    log: "AttributeError: module 'numpy' has no attribute 'cumproduct'"
  opengl-missing:
    needs: a machine with no OpenGL
    log: |
      Traceback (most recent call last):
        File "/env/lib/python3.8/site-packages/mujoco/glfw/__init__.py", line 17, in <module>
      ImportError: Failed to load GLFW3 shared library.
  opencv-needs-display:
    needs: a machine with no OpenGL
    log: |
      Traceback (most recent call last):
        File "/env/lib/python3.8/site-packages/cv2/__init__.py", line 8, in <module>
      ImportError: libGL.so.1: cannot open shared object file: No such file or directory
  cuda-libraries-too-old:
    needs: a GPU
    log: |
      CUDA backend failed to initialize: Found cuBLAS version 120103, but JAX was built against version 120205, which is newer.
  cudnn-not-loaded:
    needs: a GPU
    log: "CUDA backend failed to initialize: Unable to load cuDNN. Is it installed?"
  cudnn-too-old:
    needs: a GPU
    log: |
      E0712 10:01:02.000 cuda_dnn.cc:447] Loaded runtime CuDNN library: 9.0.0 but source was compiled with: 9.1.1.
      Traceback (most recent call last):
        File "train.py", line 3, in <module>
      jaxlib.xla_extension.XlaRuntimeError: FAILED_PRECONDITION: DNN library initialization failed. Look at the errors above for more details.
  dnn-init-failed:
    needs: a GPU
    log: "jaxlib.xla_extension.XlaRuntimeError: FAILED_PRECONDITION: DNN library initialization failed."
  cusparse-not-loaded:
    needs: a GPU
    log: "RuntimeError: Unable to load cuSPARSE. Is it installed?"
  cuda-compiler-missing:
    needs: a GPU
    log: "jaxlib.xla_extension.XlaRuntimeError: INTERNAL: libdevice not found at ./libdevice.10.bc"
  gpu-newer-than-cuda:
    needs: a GPU
    log: "W asm_compiler.cc:231] Falling back to the CUDA driver; ptxas does not support CC 8.9"
  ptxas-too-old:
    needs: a GPU
    log: "XlaRuntimeError: INTERNAL: ptxas fatal : Unsupported .version 8.3; current version is '7.8'"
  cublas-handle:
    needs: a GPU
    log: "E cuda_blas.cc:190] failed to create cublas handle: CUBLAS_STATUS_NOT_INITIALIZED"
  cublas-not-supported:
    needs: a GPU
    log: |
      Traceback (most recent call last):
        File "brax/training/acting.py", line 130, in run_evaluation
          eval_state = self._generate_eval_unroll(policy_params, unroll_key)
      jaxlib.xla_extension.XlaRuntimeError: INTERNAL: the requested functionality is not supported
  cpu-jaxlib-on-gpu-host:
    needs: a GPU
    log: An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed. Falling back to cpu.
  cuda-backend-failed:
    needs: a GPU
    log: "CUDA backend failed to initialize: CUDA_ERROR_UNKNOWN"
  parallel-compilation-off:
    needs: a GPU
    log: "W nvptx_compiler.cc:742] The driver is older than ptxas, XLA is disabling parallel compilation."
  cpu-fallback: {needs: a GPU, type: CpuFallback}
  container-toolkit-missing:
    needs: a container engine
    log: 'docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].'
  cdi-spec-missing:
    needs: a container engine
    log: "Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=all"
  driver-older-than-image:
    needs: a GPU
    log: "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.4"
  image-tag-missing:
    needs: an image registry
    log: "manifest for nvidia/cuda:11.0-base not found: manifest unknown: manifest unknown"
  buildkit-needed:
    needs: a container engine
    log: the --mount option requires BuildKit.
  multinomial-invalid:
    needs: torch
    log: "RuntimeError: invalid multinomial distribution (sum of probabilities <= 0)"
  torch-tracer-warning:
    needs: torch
    log: "net.py:12: TracerWarning: Converting a tensor to a Python boolean might cause the trace to be incorrect."
  killed: {needs: a host short of memory, type: SIGKILL}
  illegal-instruction: {needs: a CPU with no AVX, log: Illegal instruction (core dumped)}
  torch-cpu-build:
    needs: torch's CPU build
    log: "AssertionError: Torch not compiled with CUDA enabled"
  torch-no-driver:
    needs: gigabytes
    log: "RuntimeError: Found no NVIDIA driver on your system. Please check that you have an NVIDIA GPU"
  torch-driver-too-old:
    needs: a GPU
    log: "RuntimeError: The NVIDIA driver on your system is too old (found version 11040)."
  torch-gpu-not-built-for:
    needs: a GPU
    log: |
      NVIDIA GeForce RTX 5090 with CUDA capability sm_120 is not compatible with the current PyTorch installation.
      Traceback (most recent call last):
        File "train.py", line 3, in <module>
      RuntimeError: CUDA error: no kernel image is available for execution on the device
  torchvision-mismatch:
    needs: gigabytes
    log: "RuntimeError: operator torchvision::nms does not exist"
  torchaudio-mismatch:
    needs: gigabytes
    log: |
      Traceback (most recent call last):
        File "/e/site-packages/torchaudio/_extension/utils.py", line 60, in _load_lib
      OSError: /e/site-packages/torchaudio/lib/libtorchaudio.so: undefined symbol: _ZN2at4_ops9fft_irfft4call
  torch-companion-cuda:
    needs: two of torch's own indexes
    log: "RuntimeError: Detected that PyTorch and torchvision were compiled with different CUDA major versions."
  torch-unused-gpu:
    needs: a GPU
    log: |
      Traceback (most recent call last):
        File "train.py", line 3, in <module>
      CpuFallback: torch fell back to the CPU, though a GPU was visible
  wandb-needs-login:
    needs: a call to its service
    log: "wandb.errors.UsageError: api_key not configured (no-tty). call wandb.login(key=[your_api_key])"
  pjrt-plugin-too-new:
    needs: a GPU
    log: >-
      RuntimeError: Unable to initialize backend 'cuda': INVALID_ARGUMENT: Unexpected
      PJRT_Client_Create_Args size: expected 96, got 88. The plugin is likely built with a later
      version than the framework.
  torch-extension-mismatch:
    needs: gigabytes
    log: "ImportError: /e/site-packages/ops.so: undefined symbol: _ZNK3c1010TensorImpl4sizeEl"
  torch-mkl-too-new:
    needs: gigabytes
    log: "ImportError: /e/site-packages/torch/lib/libtorch_cpu.so: undefined symbol: iJIT_NotifyEvent"
  torch-weights-only:
    needs: torch
    log: "_pickle.UnpicklingError: Weights only load failed. This file can still be loaded"
  torch-toolkit-mismatch:
    needs: a CUDA toolkit
    log: |
      RuntimeError:
      The detected CUDA version (12.6) mismatches the version that was used to compile
      PyTorch (11.7). Please make sure to use the same CUDA versions.
