# Linux x86_64. "setup.py" and the like are jax's own files at the tags jax-vX, and #numbers are
# issues of jax-ml/jax. "run" was seen on a CPU. None of this has been run on a GPU.
oldest: "0.3.25"
newest: "0.6.2"
compare_page: https://github.com/jax-ml/jax/compare/jax-v{old}...jax-v{new}

# The index gives each jax's oldest Python, but has deleted the wheels that would give the newest.
newest_python:
  - {jax: "<0.4.17", python: "3.11", source: "setup.py; wheel tags"}
  - {jax: ">=0.4.17,<0.4.34", python: "3.12", source: "wheel tags"}
  - {jax: ">=0.4.34", python: "3.13", source: "wheel tags"}

# A jax pins the jaxlib of its own number, but for these.
pinned_jaxlib:
  - {jax: ">=0.2,<=0.2.8", jaxlib: "0.1.55", source: its minimum in jax/lib/__init__.py}
  - {jax: "==0.2.9", jaxlib: "0.1.59", source: its minimum in jax/lib/__init__.py}
  - {jax: "==0.2.10", jaxlib: "0.1.60", source: its minimum in jax/lib/__init__.py}
  - {jax: ">=0.2.11,<=0.2.12", jaxlib: "0.1.64", source: setup.py}
  - {jax: "==0.2.13", jaxlib: "0.1.65", source: setup.py}
  - {jax: ">=0.2.14,<=0.2.15", jaxlib: "0.1.67", source: setup.py}
  - {jax: ">=0.2.16,<=0.2.17", jaxlib: "0.1.68", source: setup.py}
  - {jax: "==0.2.18", jaxlib: "0.1.69", source: setup.py}
  - {jax: "==0.2.19", jaxlib: "0.1.70", source: setup.py}
  - {jax: ">=0.2.20,<=0.2.21", jaxlib: "0.1.71", source: setup.py}
  - {jax: "==0.2.22", jaxlib: "0.1.72", source: setup.py}
  - {jax: ">=0.2.23,<=0.2.25", jaxlib: "0.1.73", source: setup.py}
  - {jax: ">=0.2.26,<=0.2.27", jaxlib: "0.1.75", source: setup.py}
  - {jax: "==0.2.28", jaxlib: "0.1.76", source: setup.py}
  - {jax: "==0.3.1", jaxlib: "0.3.0", source: setup.py}
  - {jax: ">=0.3.3,<=0.3.4", jaxlib: "0.3.2", source: setup.py}
  - {jax: "==0.3.6", jaxlib: "0.3.5", source: setup.py}
  - {jax: ">=0.3.8,<=0.3.9", jaxlib: "0.3.7", source: setup.py}
  - {jax: ">=0.3.11,<=0.3.13", jaxlib: "0.3.10", source: setup.py}
  - {jax: ">=0.3.16,<=0.3.19,!=0.3.18", jaxlib: "0.3.15", source: setup.py}
  - {jax: "==0.3.21", jaxlib: "0.3.20", source: setup.py}
  - {jax: "==0.3.23", jaxlib: "0.3.22", source: setup.py}
  - {jax: "==0.4.5", jaxlib: "0.4.4", source: setup.py}
  - {jax: "==0.4.8", jaxlib: "0.4.7", source: setup.py}
  - {jax: "==0.4.37", jaxlib: "0.4.36", source: setup.py}
  - {jax: "==0.5.2", jaxlib: "0.5.1", source: setup.py}

# The last row that matches holds. With none, the minimum is the pinned one.
minimum_jaxlib:
  - {jax: ">=0.2.11,<0.4.32", jaxlib: "0.1.62", source: jax/version.py}
  - {jax: ">=0.2.12,<0.4.32", jaxlib: "0.1.64", source: jax/version.py}
  - {jax: ">=0.2.13,<0.4.32", jaxlib: "0.1.65", source: jax/version.py}
  - {jax: ">=0.2.18,<0.4.32", jaxlib: "0.1.69", source: jax/version.py}
  - {jax: ">=0.2.26,<0.4.32", jaxlib: "0.1.74", source: jax/version.py}
  - {jax: ">=0.3.2,<0.4.32", jaxlib: "0.3.0", source: jax/version.py}
  - {jax: ">=0.3.7,<0.4.32", jaxlib: "0.3.2", source: jax/version.py}
  - {jax: ">=0.3.8,<0.4.32", jaxlib: "0.3.7", source: jax/version.py}
  - {jax: ">=0.3.15,<0.4.32", jaxlib: "0.3.14", source: jax/version.py}
  - {jax: ">=0.3.18,<0.4.32", jaxlib: "0.3.15", source: jax/version.py}
  - {jax: ">=0.3.24,<0.4.32", jaxlib: "0.3.22", source: jax/version.py}
  - {jax: ">=0.4.2,<0.4.32", jaxlib: "0.4.1", source: jax/version.py}
  - {jax: ">=0.4.3,<0.4.32", jaxlib: "0.4.2", source: jax/version.py}
  - {jax: ">=0.4.5,<0.4.32", jaxlib: "0.4.4", source: jax/version.py}
  - {jax: ">=0.4.7,<0.4.32", jaxlib: "0.4.6", source: jax/version.py}
  - {jax: ">=0.4.8,<0.4.32", jaxlib: "0.4.7", source: jax/version.py}
  - {jax: ">=0.4.12,<0.4.32", jaxlib: "0.4.11", source: jax/version.py}
  - {jax: ">=0.4.15,<0.4.32", jaxlib: "0.4.14", source: jax/version.py}
  - {jax: ">=0.4.21,<0.4.32", jaxlib: "0.4.19", source: jax/version.py}
  - {jax: ">=0.4.25,<0.4.32", jaxlib: "0.4.20", source: jax/version.py}
  - {jax: ">=0.4.27,<0.4.32", jaxlib: "0.4.23", source: jax/version.py}
  - {jax: ">=0.4.28,<0.4.32", jaxlib: "0.4.27", source: jax/version.py}
  - {jax: ">=0.4.31,<0.4.32", jaxlib: "0.4.30", source: jax/version.py}
  - {jax: "==0.4.35", jaxlib: "0.4.34", source: "jax/version.py in the published wheel"}

# conda-forge's oldest jaxlib, and the jax from before it that run on it. 0.2.12 does not.
stand_in_jaxlib:
  - {jax: ">=0.2.14,<0.2.26", jaxlib: "0.1.75", source: "run: 0.2.14, 0.2.16 and 0.2.20"}

# What old jax needs and does not declare.
bounds:
  - {jax: "<=0.4.25", requirement: "numpy<2", source: run}
  - {jax: "<=0.4.23", requirement: "scipy<1.13", source: run}
  - {jax: ">=0.4.7,<=0.4.11", requirement: "ml-dtypes<0.3", source: "#17693, #16277"}
  - {jax: ">=0.4.7,<=0.4.25", requirement: "nvidia-cudnn-cu11>=8.6,<9", source: "#20519; build tag"}
  - {jax: ">=0.4.7,<=0.4.25", requirement: "nvidia-cudnn-cu12<9", source: "#20519"}
  - {jax: ">=0.4.29,<=0.4.30", requirement: "nvidia-cudnn-cu12>=9.1", source: "#22416"}
  - {jax: "==0.4.35", requirement: "nvidia-cuda-nvcc-cu12<12.9", source: "run; #24684"}
  - {jax: "<=0.4.35", requirement: "nvidia-cuda-nvcc-cu12!=12.6.77", source: "#25091"}

# What a jaxlib needs and its jax does not. conda-forge's is installed without its Python packages.
jaxlib_needs:
  - {jax: "<0.3.15", requirement: "flatbuffers>=1.12,<3", source: "run: 0.2.27; conda-forge's metadata"}

# GPU builds, best first. `tag` marks a jaxlib in jax's archive; with none, it is the plugin on the
# index. `cuda` and `cudnn` are the oldest that it runs on, within their major versions. `extra` is
# the one of jax's that lists NVIDIA's wheels; from 0.4.30 the plugin lists them.
builds:
  - {jax: ">=0.4.7,<=0.4.25", cuda: "11.8", cudnn: "8.6", tag: cuda11.cudnn86, extra: cuda11_pip, source: "setup.py; .bazelrc"}
  - {jax: ">=0.4.22,<=0.4.25", cuda: "11.8", cudnn: "8.6", extra: cuda11_pip, source: "the plugin's _versions module"}
  - {jax: ">=0.4,<=0.4.6", cuda: "11.8", cudnn: "8.6", tag: cuda11.cudnn86, source: "setup.py; README.md"}
  - {jax: ">=0.3.25,<=0.4.8", cuda: "11.4", cudnn: "8.2", tag: cuda11.cudnn82, source: "setup.py; README.md"}
  - {jax: "==0.3.25", cuda: "11.1", cudnn: "8.0.5", tag: cuda11.cudnn805, source: "setup.py; README.md"}
  - {jax: ">=0.4.7,<=0.4.10", cuda: "12.0", cudnn: "8.8", tag: cuda12.cudnn88, extra: cuda12_pip, source: setup.py}
  - {jax: "==0.4.11", cuda: "12.0", cudnn: "8.9", tag: cuda12.cudnn88, extra: cuda12_pip, source: setup.py}
  - {jax: ">=0.4.12,<=0.4.16", cuda: "12.0", cudnn: "8.9", tag: cuda12.cudnn89, extra: cuda12_pip, source: "setup.py; #16421"}
  - {jax: ">=0.4.17,<=0.4.23", cuda: "12.2", cudnn: "8.9.4", tag: cuda12.cudnn89, extra: cuda12_pip, source: "setup.py; docs/installation.md"}
  - {jax: "==0.4.23", cuda: "12.2", cudnn: "8.9.4", extra: cuda12, source: "the plugin's _versions module"}
  - {jax: ">=0.4.24,<=0.4.25", cuda: "12.3", cudnn: "8.9.6", extra: cuda12, source: "the plugin's _versions module"}
  - {jax: ">=0.4.26,<=0.4.28", cuda: "12.1", cudnn: "8.9.2", extra: cuda12, source: "setup.py; xla_bridge.py"}
  - {jax: "==0.4.29", cuda: "12.1", cudnn: "9.1", extra: cuda12, source: "setup.py; #22416"}
  - {jax: ">=0.4.30,<0.6", cuda: "12.1", cudnn: "9.1", source: "the plugin's metadata; #22416"}
  - {jax: ">=0.6,<=0.6.2", cuda: "12.1", cudnn: "9.8", source: "the plugin's metadata"}

# The oldest of NVIDIA's components that a build with wheels accepts, named as in cuda/facts.yaml.
# Of the rows that match, the last to name a component holds. `nox -s recipes` compares the images
# that this leaves with each release's metadata. jax 0.6.1 and later also list NVSHMEM, which no image
# has, and which the plugin starts without. An `undeclared` row is stricter than the release's
# metadata, so it also bounds the wheels, which an early date would otherwise leave too old.
components:
  - jax: ">=0.4.8"
    cuda: 11
    oldest: &cuda11 {cublas: "11.11", cuda-nvcc: "11.8", cuda-runtime: "11.8", cufft: "10.9", cusolver: "11.4", cusparse: "11.7"}
    source: the extra cuda11_pip
  - {jax: "==0.4.7", cuda: 11, oldest: *cuda11, undeclared: true, source: "0.4.8, which has the same jaxlib"}
  - {jax: ">=0.4.9", cuda: 11, oldest: {cuda-cupti: "11.8"}, source: the extra cuda11_pip}
  - {jax: ">=0.4.11", cuda: 11, oldest: {cudnn: "8.8"}, source: the extra cuda11_pip}
  - {jax: ">=0.4.18", cuda: 11, oldest: {nccl: 2.18.3}, source: the extra cuda11_pip}
  - {jax: ">=0.4.7,<=0.4.10", cuda: 12, oldest: {cudnn: "8.8"}, undeclared: true, source: build tag}
  - jax: ">=0.4.17,<=0.4.23"
    cuda: 12
    oldest: {cublas: 12.2.5.6, cuda-cupti: 12.2.142, cuda-nvcc: 12.2.140, cuda-runtime: 12.2.140,
      cufft: 11.0.8.103, cusolver: 11.5.2, cusparse: 12.1.2.141}
    source: the extra cuda12_pip
  - {jax: ">=0.4.17,<=0.4.23", cuda: 12, oldest: {cudnn: 8.9.4}, undeclared: true, source: "the plugin's _versions module"}
  - {jax: ">=0.4.18,<=0.4.23", cuda: 12, oldest: {nccl: 2.18.3}, source: the extra cuda12_pip}
  - {jax: ">=0.4.19,<=0.4.23", cuda: 12, oldest: {nvjitlink: "12.2"}, source: the extra cuda12_pip}
  - {jax: ">=0.4.24,<=0.4.25", cuda: 12, oldest: {nccl: 2.19.3}, source: the extra cuda12}
  - jax: "==0.4.25"
    cuda: 12
    oldest: &cuda123 {cublas: 12.3.4.1, cuda-cupti: 12.3.101, cuda-nvcc: 12.3.107, cuda-runtime: 12.3.101,
      cudnn: 8.9.7.29, cufft: 11.0.12.1, cusolver: 11.5.4.101, cusparse: 12.2.0.103, nvjitlink: 12.3.101}
    source: the extra cuda12
  - {jax: "==0.4.24", cuda: 12, oldest: *cuda123, undeclared: true, source: "0.4.25, whose plugin is built against the same"}
  - jax: ">=0.4.26"
    cuda: 12
    oldest: {cublas: 12.1.3.1, cuda-cupti: 12.1.105, cuda-nvcc: 12.1.105, cuda-runtime: 12.1.105, cudnn: 8.9.2.26,
      cufft: 11.0.2.54, cusolver: 11.4.5.107, cusparse: 12.1.0.106, nccl: 2.18.1, nvjitlink: 12.1.105}
    source: "the extra cuda12; from 0.4.30, the plugin's extra with-cuda"
  - {jax: ">=0.4.36", cuda: 12, oldest: {cuda-nvcc: 12.6.85}, source: "the plugin's extra with-cuda; #25091"}
  - {jax: ">=0.6.2", cuda: 12, oldest: {cuda-nvrtc: 12.1.55}, source: "the plugin's extra with-cuda"}

# For GPUs of at least this compute capability: the first jax whose PTX they take, the first that is
# built for them, and the wheels that a jax between the two needs.
generations:
  - capability: "10.0"
    compiles_from: "0.4.34"
    built_from: "0.6.0"
    wheels:
      - nvidia-cuda-nvcc-cu12>=12.8
      - nvidia-cuda-runtime-cu12>=12.8
      - nvidia-cuda-cupti-cu12>=12.8
      - nvidia-cuda-nvrtc-cu12>=12.8
      - nvidia-nvjitlink-cu12>=12.8
      - nvidia-cublas-cu12>=12.8
      - nvidia-cufft-cu12>=11.3.3
      - nvidia-cusolver-cu12>=11.7.2
      - nvidia-cusparse-cu12>=12.5.7
      - nvidia-cudnn-cu12>=9.7
      - nvidia-nccl-cu12>=2.25
    source: >-
      jax-ml/jax#27530; cantinilab/stories#5 for sm_90a; run: compiled for 12.0 with no GPU and ptxas 12.8;
      the wheels are those of cuda-toolkit 12.8.0, with the cuDNN and NCCL of its day

# The variables that bring back an earlier default, with the releases that have the new one.
switches:
  - {jax: ">=0.4,<0.4.7", variable: JAX_ARRAY, value: "0", source: config.py}
  - {jax: ">=0.4.4,<0.4.7", variable: JAX_JIT_PJIT_API_MERGE, value: "0", source: config.py}
  - {jax: ">=0.4.32,<0.7", variable: XLA_FLAGS, value: "--xla_cpu_use_thunk_runtime=false", source: CHANGELOG.md}
  - {jax: ">=0.4.32", variable: JAX_CPU_ENABLE_ASYNC_DISPATCH, value: "0", source: config.py}
  - {jax: ">=0.4.34,<0.9", variable: JAX_PMAP_NO_RANK_REDUCTION, value: "0", source: config.py}
  - {jax: ">=0.4.36,<0.6", variable: JAX_DATA_DEPENDENT_TRACING_FALLBACK, value: "1", source: config.py}
  - {jax: ">=0.5", variable: JAX_THREEFRY_PARTITIONABLE, value: "0", source: config.py}
  - {jax: "==0.6.0", variable: JAX_VARYING_AXES_IN_TYPES, value: "0", source: config.py}
  - {jax: ">=0.7", variable: JAX_USE_DIRECT_LINEARIZE, value: "0", source: config.py}
  - {jax: ">=0.7", variable: JAX_USE_SHARDY_PARTITIONER, value: "0", source: config.py}
  - {jax: ">=0.7.2,<0.9", variable: JAX_SAFER_RANDINT, value: "0", source: config.py}
  - {jax: ">=0.7.2", variable: JAX_MUTABLE_ARRAY_CHECKS, value: "0", source: config.py}
  - {jax: ">=0.8,<0.10", variable: JAX_PMAP_SHMAP_MERGE, value: "0", source: config.py}
  - {jax: "==0.8.1", variable: JAX_VJP3, value: "0", source: config.py}
