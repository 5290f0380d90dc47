# jax and the GPU. Much of this is logged and survived, so it counts as the cause only beside the
# errors that it can lead to.

- id: cuda-libraries-too-old
  log: [but JAX was built against version, Outdated CUDA installation found]
  explains: &gpu-errors [XlaRuntimeError, JaxRuntimeError, CpuFallback, SIGSEGV, SIGABRT]
  cause: A CUDA library that was loaded is older than this jax was built against.
  remedy: >-
    Let jax's CUDA extra bring the libraries and unset LD_LIBRARY_PATH, or upgrade CUDA to the
    version that the log names.
  source: &bridge jax-ml/jax jax/_src/xla_bridge.py

- id: cudnn-not-loaded
  log: Unable to load cuDNN
  explains: *gpu-errors
  cause: cuDNN is missing or has the wrong major version. jax needs 8 through 0.4.28, and 9 after.
  remedy: Pin nvidia-cudnn-cu12<9 (or -cu11) for jax<=0.4.28, and nvidia-cudnn-cu12>=9.1 for later.
  source: jax-ml/jax#20519

- id: cudnn-too-old
  log: Loaded runtime CuDNN library
  explains: *gpu-errors
  cause: The cuDNN that was loaded is not the major version, or is older, than jaxlib was built with.
  remedy: Install the version that the log says the source was compiled with.
  source: jax-ml/jax#22416

- id: cusparse-not-loaded
  log: Unable to load cuSPARSE
  explains: *gpu-errors
  cause: Usually the system's nvJitLink library is found ahead of the newer one that pip installed.
  remedy: Unset LD_LIBRARY_PATH.
  source: jax-ml/jax#28929

- id: cuda-compiler-missing
  log: [Failed to launch ptxas, Couldn't invoke ptxas, No PTX compilation provider, libdevice not found]
  explains: *gpu-errors
  cause: XLA cannot find ptxas or libdevice. CUDA's base and runtime images have neither.
  remedy: Install nvidia-cuda-nvcc-cu12 (or -cu11), or use a devel image.
  source: "strings in jax-cuda12-pjrt 0.4.23 and 0.5.3; the cause is inferred"

- id: gpu-newer-than-cuda
  log: ptxas does not support CC
  explains: *gpu-errors
  cause: The GPU is newer than this CUDA's compiler.
  remedy: Use CUDA 11.8 or later for Ada and Hopper, and 12.8 or later for Blackwell.
  source: jax-ml/jax#13570

- id: ptxas-too-old
  log: Unsupported .version
  explains: *gpu-errors
  cause: The ptxas that was found is older than the code that XLA writes.
  remedy: Upgrade nvidia-cuda-nvcc-cu12, and take any older CUDA off PATH.
  source: jax-ml/jax#25344

- id: ptx-newer-than-driver
  log: [PTX was compiled with an unsupported toolchain, CUDA_ERROR_UNSUPPORTED_PTX_VERSION]
  explains: [XlaRuntimeError, JaxRuntimeError, RuntimeError, SIGABRT]
  cause: The driver is older than the CUDA toolkit that wrote this GPU code, and cannot compile it.
  remedy: >-
    Upgrade the driver, or use a build, and a ptxas, for the CUDA version that nvidia-smi shows.
  source: CUDA's text for CUDA_ERROR_UNSUPPORTED_PTX_VERSION

- id: nvjitlink-too-old
  log: ["undefined symbol: __nvJitLink", "symbol __nvJitLink"]
  explains: [ImportError, OSError, RuntimeError, XlaRuntimeError, JaxRuntimeError, CpuFallback]
  cause: >-
    The CUDA libraries do not match: cuSPARSE needs a newer nvJitLink than the one that was loaded,
    which is usually the system's.
  remedy: Unset LD_LIBRARY_PATH, or upgrade nvidia-nvjitlink-cu12 to the CUDA version in the symbol.
  source: "the symbol's name, which holds a CUDA version; jax-ml/jax#28929"

- id: cuda-libraries-mismatch
  log: [cuSolver internal error, CUSOLVER_STATUS_INTERNAL_ERROR, cuSparse internal error]
  explains: [XlaRuntimeError, JaxRuntimeError, RuntimeError, SIGABRT]
  general: true
  cause: >-
    The CUDA libraries most likely do not match each other, as when cuSOLVER loads a cuBLAS of
    another CUDA release. A GPU with no free memory gives the same error.
  remedy: >-
    Unset LD_LIBRARY_PATH, and upgrade all the nvidia-* wheels together, or take them all from one
    CUDA release. To rule out memory, set XLA_PYTHON_CLIENT_PREALLOCATE=false.
  source: "jax-ml/jax#29065, #28929"

- id: cublas-handle
  log: [failed to create cublas handle, without BLAS support]
  explains: *gpu-errors
  cause: cuBLAS did not start, usually since preallocation left it too little GPU memory.
  remedy: >-
    Lower XLA_PYTHON_CLIENT_MEM_FRACTION, or set XLA_PYTHON_CLIENT_PREALLOCATE=false. If memory is
    free, check that cuBLAS is of the CUDA version that jaxlib was built for.
  source: jax-ml/jax#13504

- id: device-out-of-memory
  message: [Out of memory while trying to allocate, Out of memory allocating]
  log: ran out of memory
  explains: [XlaRuntimeError, JaxRuntimeError, SIGABRT]
  cause: The device's memory ran out. On a GPU, each jax process takes 75% of it at the start.
  remedy: >-
    Use smaller arrays or batches. Where processes share a GPU, set
    XLA_PYTHON_CLIENT_PREALLOCATE=false.
  source: "jax-ml/jax docs/gpu_memory_allocation.rst; run: jax 0.4.35"

- id: cublas-not-supported
  message: the requested functionality is not supported
  cause: >-
    cuBLAS refused an operation (CUBLAS_STATUS_NOT_SUPPORTED). It does not happen on a CPU, and no
    cause is published.
  remedy: >-
    No fix is confirmed. Try XLA_FLAGS=--xla_gpu_triton_gemm_any=True, or another nvidia-cublas-cu12.
  if_mentioned:
    - [brax, brax 0.12.1's SAC evaluation was reported to do this on jax 0.5.0; try another num_eval_envs.]
  source: cuBLAS's text for that status

- id: no-visible-gpu
  log: No visible GPU devices
  explains: *gpu-errors
  cause: jax has CUDA support, but the process can see no GPU.
  remedy: Request one (--gpus all in Docker, --gres=gpu:1 in Slurm), and check CUDA_VISIBLE_DEVICES.
  source: "run: jax 0.4.25, jax-cuda12-pjrt 0.4.25"

- id: cuda-skipped
  type: AssertionError
  log: assert _default_backend is not None
  cause: JAX_PLATFORMS asks for CUDA, and jax (from 0.4.31) skipped it for want of a GPU device.
  remedy: Request a GPU for the process or container, or set JAX_PLATFORMS=cpu.
  source: "run: jax 0.4.35"

- id: gpu-backend-absent
  type: RuntimeError
  message:
    - "Unknown backend: 'gpu' requested"
    - "Unable to initialize backend 'cuda': (set JAX_PLATFORMS"
    - Backend 'cuda' is not in the list of known backends
  general: true
  cause: The program asks for a GPU, and jax has none. Usually jaxlib is the CPU build.
  remedy: Install jax with its CUDA extra, or ask for the CPU.
  if_mentioned: [[dreamerv3, "In dreamerv3, that is the config key jax.platform."]]
  source: "run: jax 0.4.25"

- id: cpu-jaxlib-on-gpu-host
  log: CUDA-enabled jaxlib is not installed
  explains: [CpuFallback]
  cause: The machine has a GPU, but this jaxlib is the CPU build, so jax runs on the CPU.
  remedy: To use the GPU, install jax with its CUDA extra.
  source: *bridge

- id: dnn-init-failed
  log: DNN library initialization failed
  explains: *gpu-errors
  general: true
  cause: cuDNN did not start. Either its version is wrong, or GPU memory is used up.
  remedy: >-
    Read the lines above the traceback. Check cuDNN against jaxlib, and try
    XLA_PYTHON_CLIENT_PREALLOCATE=false.
  source: jax-ml/jax#15361

- id: cuda-backend-failed
  message: Unable to initialize backend 'cuda'
  log: CUDA backend failed to initialize
  explains: *gpu-errors
  general: true
  cause: jax's CUDA backend did not start.
  remedy: Follow the reason on that line of the log; TF_CPP_MIN_LOG_LEVEL=0 prints more.
  source: *bridge

- id: cpu-fallback-old-jax
  log: No GPU/TPU found, falling back to CPU
  explains: [CpuFallback]
  harmless: true
  leads_to: [gpu-backend-absent, cuda-backend-failed, cuda-skipped, no-visible-gpu]
  cause: jax found no GPU and runs on the CPU. Through 0.4.16, it says so on every CPU-only machine.
  remedy: To use a GPU, install a CUDA jaxlib and request the GPU for the process.
  source: "run: jax 0.4.13"

- id: cpu-fallback
  type: CpuFallback
  general: true
  cause: A GPU is visible, yet jax ran on the CPU and the log does not say why.
  remedy: Check that the code does not ask for the CPU. With JAX_PLATFORMS=cuda, jax says why.
  source: *bridge
