# PyTorch's builds, and the packages that must match them.

- id: torch-cpu-build
  message: Torch not compiled with CUDA enabled
  cause: The program asks for a GPU, and this is torch's CPU build.
  remedy: Run it in a CUDA cell, as with --cuda 12, or install a CUDA build of torch.
  source: pytorch/pytorch torch/cuda/__init__.py

- id: torch-no-driver
  message: [Found no NVIDIA driver on your system, No CUDA GPUs are available]
  cause: The program asks torch for a GPU, and none is visible to it.
  remedy: Run it in a CUDA cell on a host with a GPU, or choose the device by torch.cuda.is_available().
  source: pytorch/pytorch c10/cuda/CUDAFunctions.cpp

- id: torch-driver-too-old
  log: The NVIDIA driver on your system is too old
  explains: [RuntimeError, CpuFallback, AssertionError]
  cause: This build of torch is for a later major version of CUDA than the driver has.
  remedy: Update the driver, or use torch's build for an older CUDA.
  source: pytorch/pytorch c10/cuda/CUDAFunctions.cpp

- id: torch-gpu-not-built-for
  log: is not compatible with the current PyTorch installation
  explains: [RuntimeError, AcceleratorError]
  cause: This build of torch has no kernels for this GPU.
  remedy: >-
    For a new GPU use a later CUDA: Blackwell needs torch 2.7 on CUDA 12.8. For an old one, use the
    CUDA 12.6 build.
  source: pytorch/pytorch torch/cuda/__init__.py

- id: torchvision-mismatch
  message: [operator torchvision::nms does not exist, Couldn't load custom C++ ops]
  cause: torchvision was built for another release, or another build, of torch.
  remedy: Install both from one index. torch 2.N goes with torchvision 0.(N+15).
  source: pytorch/vision torchvision/extension.py

- id: torchaudio-mismatch
  log: ["undefined symbol: _ZN", "undefined symbol: torch_", "undefined symbol: aoti_torch_"]
  also: [torchaudio/_extension]
  explains: [OSError, ImportError]
  cause: torchaudio was built for another release of torch. 2.11.0 installs beside any.
  remedy: Install the torchaudio with torch's version number.
  source: "run: torch 2.5.1, torchaudio 2.6.0"

- id: torch-extension-mismatch
  # These begin the names in torch's C++ namespaces: c10, at, torch and caffe2.
  log: [
    "symbol: _ZN3c10", "symbol: _ZNK3c10", "symbol: _ZTIN3c10", "symbol: _ZTVN3c10",
    "symbol: _ZN2at", "symbol: _ZNK2at", "symbol: _ZTIN2at", "symbol: _ZTVN2at",
    "symbol: _ZN5torch", "symbol: _ZNK5torch", "symbol: _ZNR5torch", "symbol: _ZTIN5torch",
    "symbol: _ZTVN5torch", "symbol: _ZN6caffe2", "symbol: _ZNK6caffe2",
    "not found: __ZN3c10", "not found: __ZNK3c10", "not found: __ZN2at", "not found: __ZNK2at",
    "not found: __ZN5torch", "not found: __ZNK5torch",
  ]
  explains: [ImportError, OSError, RuntimeError, ExitStatus]
  general: true
  cause: A compiled extension was built for another release, or another build, of torch.
  remedy: >-
    Rebuild it against this torch (pip install --force-reinstall --no-deps --no-cache-dir
    --no-build-isolation --no-binary :all: NAME), or install its wheel that matches this torch
    and CUDA.
  source: Dao-AILab/flash-attention#931

- id: torch-mkl-too-new
  log: "undefined symbol: iJIT_"
  explains: [ImportError, OSError, RuntimeError, ExitStatus]
  cause: conda's torch needs a symbol that MKL no longer has from 2024.1 on.
  remedy: Pin mkl to 2024.0 (conda install mkl=2024.0), or install torch with pip.
  source: pytorch/pytorch#123097

- id: torch-weights-only
  # The second is for a file that cannot be read with weights_only at all, such as a .tar.
  message: [Weights only load failed, changed the default value of the `weights_only` argument]
  only_on: torch>=2.6
  cause: torch 2.6 changed the default of torch.load to weights_only=True, which refuses this file.
  remedy: >-
    Allow the classes that the message names with torch.serialization.add_safe_globals. If you
    trust the file, which can run any code, pass weights_only=False or pin torch<2.6.
  source: pytorch/pytorch torch/serialization.py

- id: torch-toolkit-mismatch
  log: mismatches the version that was used to compile
  also: The detected CUDA version
  cause: >-
    An extension is being compiled with a CUDA toolkit (nvcc) of another version than the one that
    torch was built with.
  remedy: >-
    Install the toolkit of torch's CUDA version, which the message gives second, and point CUDA_HOME
    at it. Or install the build of torch for the toolkit that was detected.
  source: pytorch/pytorch torch/utils/cpp_extension.py

- id: torch-companion-cuda
  message: were compiled with different CUDA
  cause: torchvision or torchaudio is a build for another CUDA version than torch is.
  remedy: Install them all from the same one of torch's indexes.
  source: pytorch/vision torchvision/extension.py

- id: torch-unused-gpu
  type: CpuFallback
  message: torch fell back to the CPU
  general: true
  cause: A GPU is visible, and the program put no tensor on it.
  remedy: Move the model and its data there, as with .to("cuda"). torch never does so unasked.
  source: pytorch/pytorch docs/source/notes/cuda.rst
