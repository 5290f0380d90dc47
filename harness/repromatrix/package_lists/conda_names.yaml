# How conda's package names relate to PyPI's.

# The keys are shell patterns.
renamed:
  brotli-python: brotli
  cupy-core: cupy
  dask-core: dask
  dgl-cuda*: dgl
  docker-py: docker
  faiss: faiss-cpu
  ignite: pytorch-ignite
  matplotlib-base: matplotlib
  msgpack-python: msgpack
  opencv: opencv-python
  py-opencv: opencv-python
  py-xgboost*: xgboost
  pyg: torch-geometric
  pyarrow-core: pyarrow
  pytables: tables
  python-blosc: blosc
  python-duckdb: duckdb
  python-fastjsonschema: fastjsonschema
  python-flatbuffers: flatbuffers
  python-graphviz: graphviz
  python-kaleido: kaleido
  python-lmdb: lmdb
  python-tzdata: tzdata
  python-xxhash: xxhash
  pytorch: torch
  pytorch-cluster: torch-cluster
  pytorch-cpu: torch
  pytorch[-_]geometric: torch-geometric
  pytorch-gpu: torch
  pytorch-scatter: torch-scatter
  pytorch-sparse: torch-sparse
  pytorch-spline-conv: torch-spline-conv
  ray-core: ray
  ray-default: ray
  mujoco-python: mujoco
  ruamel_yaml: ruamel-yaml
  seaborn-base: seaborn
  tensorflow-base: tensorflow
  tensorflow-gpu: tensorflow
  torchtriton: triton

# Not on PyPI, or something else there. Shell patterns. `conda list` also shows a build, which
# tells Python packages from the rest, so these matter most for a hand-written environment.yml.
conda_only: >-
  _* lib* *_linux-64 *_linux-aarch64 *_osx-* *_win-64 *-mutex aws-c-* aws-crt-cpp aws-checksums
  aws-sdk-cpp anaconda anaconda-* conda conda-* cuda cuda-* font-* fonts-* gst-* m2-* m2w64-* mkl*
  qt qt-* qt6-* r r-* xcb-* xorg-* abseil-cpp alsa-lib arrow-cpp attr binutils blas blas-devel blosc
  brotli-bin bzip2 c-ares c-compiler ca-certificates cairo ccache clang clangxx compilers cpuonly
  cpython cudatoolkit cudatoolkit-dev cudnn curl cutensor cxx-compiler dbus eigen expat ffmpeg
  fontconfig fortran-compiler freeglut freetype gcc gettext gfortran giflib git git-lfs glew glib
  glib-tools gmp gnutls graphviz grpc-cpp gstreamer gxx harfbuzz hdf5 icu intel-openmp jpeg
  keyutils krb5 lame lcms2 lerc llvm-openmp lz4-c magma magma-* make mamba mesalib micromamba mpc
  mpfr mpi mpich nccl ncurses nettle nodejs nomkl nspr nss numpy-base ocl-icd openblas openh264
  openjdk openjpeg openmpi openssl pandoc pcre pcre2 perl pixman pkg-config pthread-stubs pybind11-abi
  pyqt python_abi pytorch-cuda re2 readline rust sleef snappy sqlite tbb tk tzdata ucrt unzip vc
  vc14_runtime vs2015_runtime wget x264 x265 xz yaml yaml-cpp zeromq zlib zlib-ng zstd
  hhsuite hmmer kalign2 kalign3 mmseqs2

# These need no word of warning, and nor do the names in diagnosis/distributions.yaml.
same_on_pypi: >-
  absl-py biopython black cython dm-haiku dm-tree flake8 ipykernel ipython ipywidgets jupyter
  jupyterlab mypy netcdf4 notebook pillow pip pre-commit protobuf pyarrow pytest-cov pyyaml ruff
  scikit-image scikit-learn sphinx tensorflow wheel

on_pypi_despite_the_patterns: >-
  cuda-bindings cuda-python libarchive-c libcst libpysal librosa libtmux

# PyPI's releases add a number of their own to conda's version, as 4.9.0.80 does to 4.9.0.
longer_versions_on_pypi: >-
  opencv-contrib-python opencv-python opencv-python-headless
