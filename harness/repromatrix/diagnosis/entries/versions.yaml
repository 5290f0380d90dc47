# Packages that install together and do not work together.

- id: jaxlib-missing
  message: jax requires jaxlib to be installed
  cause: Before 0.4.30, installing jax brings jaxlib only through an extra that the release knows.
  remedy: Install jax[cpu], or the jaxlib with jax's version number.
  source: "run: jax 0.4.25"

- id: jaxlib-too-new
  message: is newer than and incompatible with jax version
  cause: jaxlib is newer than jax, which jax refuses.
  remedy: Pin jaxlib to jax's version, or upgrade jax to match.
  fixes: [{drop: jaxlib}]
  source: "run: jax 0.4.25, jaxlib 0.4.35"

- id: jaxlib-too-old
  message: this version of jax requires version >=
  cause: jaxlib is older than this jax accepts.
  remedy: Install the jaxlib with jax's version number.
  fixes: [{drop: jaxlib}]
  source: "run: jax 0.4.25, jaxlib 0.4.13"

- id: tfp-behind-jax
  message: pytype_aval_mappings
  also: tensorflow_probability
  cause: tensorflow-probability 0.25 and earlier use a name that jax 0.7.0 removed.
  remedy: Require tfp-nightly in its place, or keep jax<0.7.
  fixes: [{drop: tensorflow-probability, add: tfp-nightly}]
  source: "run: jax 0.7.0, tensorflow-probability 0.25.0"

- id: pjrt-plugin-too-new
  log: The plugin is likely built with a later version than the framework
  explains: [XlaRuntimeError, JaxRuntimeError, RuntimeError, CpuFallback, SIGSEGV, SIGABRT]
  cause: The device's plugin, such as jax-cuda12-pjrt or libtpu, is of a later release than jaxlib.
  remedy: >-
    Upgrade jax and jaxlib to the plugin's release, or pin the plugin back to jaxlib's. Installing
    jax with its extra, as in jax[cuda12], keeps them together.
  source: openxla/xla xla/pjrt/c/pjrt_c_api_helpers.cc

- id: pjrt-plugin-mismatch
  log:
    - Mismatched PJRT plugin PJRT API version
    - generate_pjrt_gpu_plugin_options() takes
    - no attribute 'generate_pjrt_gpu_plugin_options'
    - no attribute 'register_custom_call_handler'
    - no attribute 'register_custom_type_id_handler'
    - no attribute 'register_custom_type_handler'
    - is not compatible with the installed jaxlib version
  explains: [XlaRuntimeError, JaxRuntimeError, RuntimeError, CpuFallback, SIGSEGV, SIGABRT]
  cause: jax's CUDA plugin comes from another release than jaxlib.
  remedy: Pin jax-cuda12-plugin and jax-cuda12-pjrt to jaxlib's version.
  source: "jax-ml/jax#24901; run: jaxlib 0.4.35, jax-cuda12-pjrt 0.4.25"

- id: custom-call-mismatch
  log: "register_custom_call_target(): incompatible function arguments"
  explains: [TypeError, XlaRuntimeError, JaxRuntimeError, CpuFallback]
  cause: >-
    Compiled code registers its kernels in a way that this jaxlib does not take. Either the CUDA
    plugin is of another release than jaxlib, or an extension such as envpool was built for another.
  remedy: >-
    Pin jax-cuda12-plugin and jax-cuda12-pjrt to jaxlib's version. If they agree, upgrade the
    extension, or use the jax of its day.
  source: sail-sg/envpool#303

- id: glibc-too-old
  log: ["version `GLIBC_", "version 'GLIBC_", "version GLIBC_"]
  also: not found
  explains: [ImportError, OSError, ExitStatus]
  cause: A compiled package needs a newer C library (glibc) than this system has.
  remedy: >-
    Run it in a container or on a newer system, or use an older release of that package. glibc
    itself cannot be upgraded apart from the system.
  source: the dynamic loader's message

- id: executable-stack-refused
  log: cannot enable executable stack as shared object requires
  explains: [ImportError, OSError, ExitStatus]
  cause: >-
    A compiled library asks for an executable stack, which glibc 2.41 and later refuse by default.
    torch 1.11 and 1.12 and onnxruntime 1.15 have such libraries.
  remedy: >-
    Start Python with GLIBC_TUNABLES=glibc.rtld.execstack=2, or use a later release of that
    package, or an older system such as Debian 12. repromatrix sets that variable itself, so a
    repro of this failure must set it to glibc.rtld.execstack=1.
  if_mentioned:
    - ["requires: Permission denied", "Here a policy such as SELinux's forbids it on any glibc, so that variable will not help."]
  source: glibc 2.41's NEWS; Debian's NEWS for glibc 2.41-7

- id: libstdcxx-too-old
  log: ["version `GLIBCXX_", "version 'GLIBCXX_", "version `CXXABI_"]
  also: not found
  explains: [ImportError, OSError, ExitStatus]
  cause: A compiled package needs a newer C++ library (libstdc++) than the one that was loaded.
  remedy: Install a newer one, such as conda-forge's libstdcxx-ng, and see that it is found first.
  source: the dynamic loader's message

- id: numpy-2-abi
  log: [_ARRAY_API not found, compiled using NumPy 1.x, numpy.dtype size changed]
  explains: [ImportError, SystemError, SIGSEGV]
  cause: A compiled package was built for NumPy 1 and runs on NumPy 2. jaxlib through 0.4.25 is one.
  remedy: Pin numpy<2, or upgrade that package (jax>=0.4.26).
  fixes: [{bounds: numpy<2}]
  source: "run: jax 0.4.25, numpy 2.0.0"

- id: numpy-name-removed
  type: AttributeError
  message:
    - was removed in the NumPy 2.0 release
    - was removed from the ndarray class in NumPy 2.0
    - was a deprecated alias for the builtin
  cause: The code uses a name that NumPy has removed.
  remedy: >-
    Use the replacement in the message, or pin numpy<2 (numpy<1.24 for np.int, np.float and
    np.bool).
  fixes: [{bounds: numpy<2}, {bounds: numpy<1.24}]
  source: "run: numpy 2.2"

- id: numpy-2-name-removed
  type: AttributeError
  # These are the ones whose message does not say so.
  message:
    - module 'numpy' has no attribute 'bool8'
    - module 'numpy' has no attribute 'bytes0'
    - module 'numpy' has no attribute 'int0'
    - module 'numpy' has no attribute 'object0'
    - module 'numpy' has no attribute 'str0'
    - module 'numpy' has no attribute 'uint0'
    - module 'numpy' has no attribute 'void0'
    - module 'numpy' has no attribute 'product'
    - module 'numpy' has no attribute 'cumproduct'
    - module 'numpy' has no attribute 'msort'
    - module 'numpy' has no attribute 'math'
    - module 'numpy' has no attribute 'NAN'
    - module 'numpy' has no attribute 'RankWarning'
  only_on: numpy>=2
  cause: NumPy 2 removed this name.
  remedy: Use its replacement, such as np.bool_ for np.bool8 and np.prod for np.product, or pin numpy<2.
  fixes: [{bounds: numpy<2}]
  source: "run: numpy 1.26.4 has each, and 2.0.2 does not"

- id: numpy-2-overflow
  type: OverflowError
  message: [out of bounds for int, out of bounds for uint]
  also: Python integer
  cause: >-
    numpy 2 refuses a Python integer that does not fit the array's type. numpy 1 wrapped it around,
    or widened the result.
  remedy: Use a wider type, as with .astype(np.int64), or pin numpy<2.
  fixes: [{bounds: numpy<2}]
  source: "run: numpy 1.26.4 passes; 2.0.2 fails"

- id: numpy-2-copy
  type: ValueError
  message: Unable to avoid copy while creating an array as requested
  cause: From numpy 2, copy=False forbids a copy. In numpy 1, it allowed one where it was needed.
  remedy: Call np.asarray, or upgrade the library in the last frames, or pin numpy<2.
  fixes: [{bounds: numpy<2}]
  source: "run: numpy 1.26.4 passes; 2.0.2 fails"

- id: numpy-2-pickle
  type: [ModuleNotFoundError, ValueError]
  # A missing numpy._core._multiarray_umath is more often a broken install.
  message:
    - No module named 'numpy._core'
    - No module named 'numpy._core.multiarray'
    - No module named 'numpy._core.numeric'
    - No module named 'numpy.rec'
    - "'> is not a known BitGenerator module"
  cause: A pickle that was written by numpy 2, or code that needs numpy 2, is loaded with numpy 1.
  remedy: Upgrade numpy, to numpy>=2.
  fixes: [{bounds: numpy>=2}]
  source: "run: written with numpy 2.0.2, read with 1.24.4 and 1.26.4"

- id: numpy-allow-pickle
  type: ValueError
  message: Object arrays cannot be loaded when allow_pickle=False
  cause: numpy 1.16.3 changed the default of np.load to allow_pickle=False.
  remedy: If you trust the file, which can run any code, pass allow_pickle=True.
  source: numpy 1.16.3's release notes

- id: equinox-closure-converted
  type: ValueError
  message: Closure-converted function called with different dynamic arguments
  only_on: [equinox<0.11.7, jax>=0.4.32]
  cause: equinox before 0.11.7 trips over the weak types that jax reports from 0.4.32 on.
  remedy: Upgrade equinox, to equinox>=0.11.7.
  fixes: [{bounds: equinox>=0.11.7}, {bounds: jax<0.4.32}]
  source: "jax-ml/jax#23690; run: equinox 0.11.6 fails on jax 0.4.33, and 0.11.7 passes"

- id: flax-trace-level
  type: AttributeError
  message: "Trace' object has no attribute 'level'"
  also: flax
  cause: jax 0.4.36 took the level from its traces, and flax before 0.10 reads it.
  remedy: Upgrade flax, to flax>=0.10.
  fixes: [{bounds: flax>=0.10}, {bounds: jax<0.4.36}]
  source: "run: flax 0.9.0 fails on jax 0.4.36, and 0.10.0 passes"

- id: scipy-tril-removed
  message: "'scipy.linalg' has no attribute 'tril'"
  cause: SciPy 1.13 removed scipy.linalg.tril, which jax uses through 0.4.23.
  remedy: Pin scipy<1.13, or use jax>=0.4.24.
  only_on: scipy>=1.13
  fixes: [{bounds: scipy<1.13}]
  source: "run: jax 0.4.13, scipy 1.13.0"

- id: ml-dtypes-float8-renamed
  message: no attribute 'float8_e4m3b11'
  cause: ml_dtypes 0.3 dropped a type that jax releases of spring 2023 import.
  remedy: Pin ml_dtypes<0.3, or use jax>=0.4.13.
  fixes: [{bounds: ml-dtypes<0.3}]
  source: jax-ml/jax#17693

- id: nvcc-namespace-package
  type: TypeError
  message: os.PathLike object, not NoneType
  also: cuda_nvcc
  cause: From 12.9, NVIDIA's nvcc wheel is a namespace package, and jax 0.4.35 cannot locate it.
  remedy: Pin nvidia-cuda-nvcc-cu12<12.9, or use another jax.
  fixes: [{bounds: nvidia-cuda-nvcc-cu12<12.9}]
  source: "run: jax 0.4.35, nvidia-cuda-nvcc-cu12 12.9.86; jax-ml/jax#24684"

- id: jax-tree-too-new
  message: module 'jax' has no attribute 'tree'
  cause: The code uses jax.tree, which this jax predates.
  remedy: Use jax>=0.4.25, or call jax.tree_util.
  only_on: jax<0.4.25
  fixes: [{bounds: jax>=0.4.25}]
  source: "run: jax 0.4.13"
