# The distribution that holds a module. Where there are several, the first is the one to add.
renamed:
  absl: absl-py
  acme: dm-acme
  attr: attrs
  Bio: biopython
  Box2D: [box2d, box2d-py]
  bs4: beautifulsoup4
  Crypto: pycryptodome
  cv2: [opencv-python-headless, opencv-python, opencv-contrib-python]
  dateutil: python-dateutil
  docx: python-docx
  dotenv: python-dotenv
  faiss: faiss-cpu
  fitz: pymupdf
  gin: gin-config
  git: gitpython
  google.protobuf: protobuf
  haiku: dm-haiku
  hydra: hydra-core
  igraph: [igraph, python-igraph]
  IPython: ipython
  jwt: pyjwt
  Levenshtein: python-levenshtein
  mpl_toolkits: matplotlib
  OpenGL: pyopengl
  orbax: [orbax-checkpoint, orbax]
  ot: pot
  PIL: pillow
  pkg_resources: setuptools
  progressbar: [progressbar2, progressbar33, progressbar]
  pybullet_envs: pybullet
  pylab: matplotlib
  pyro: pyro-ppl
  pywt: pywavelets
  reverb: dm-reverb
  ruamel: ruamel-yaml
  sbx: sbx-rl
  serial: pyserial
  skimage: scikit-image
  sklearn: scikit-learn
  skopt: scikit-optimize
  sonnet: dm-sonnet
  tensorboardX: tensorboardx
  tensorflow: [tensorflow, tensorflow-cpu, tensorflow-gpu]
  tree: dm-tree
  umap: umap-learn
  yaml: pyyaml
  zmq: pyzmq

# Each of these is in the distribution of its own name.
same: [
  accelerate, arviz, ase, astropy, atari_py, autograd, blackjax, brax, bsuite, chainer, chex, click,
  cloudpickle, clu, cma, colorama, corner, cvxopt, cvxpy, Cython, datasets, deap, diffrax, dill,
  distrax, dm_control, dm_env, dm_pix, docopt, e3nn_jax, easydict, einops, emcee, equinox, etils,
  evosax, fire, flashbax, flax, frozendict, future, gensim, gpflow, GPy, graphviz, gym, gymnasium,
  gymnax, h5py, httpx, huggingface_hub,
  imageio, imageio_ffmpeg, immutabledict, jax, jax_md, jaxlib, jaxopt, jaxtyping, jmp,
  joblib, jraph, keras, lasagne, librosa, loguru, lxml, matplotlib, mctx, ml_collections, moviepy,
  mpi4py, msgpack, mujoco, mujoco_py, munch, networkx, neural_tangents, nltk, numba, numpy, numpyro,
  objax, omegaconf, optax, optuna, packaging, pandas, plotly, prettytable, psutil, pybullet,
  pydantic, pyDOE, pydot, pygame, pyglet, pymc3, pytest, pytorch_lightning, pytz, ray, regex,
  requests, rich, rlax, sacred, scipy, seaborn, sentencepiece, setuptools, shapely, six, spacy,
  stable_baselines3, statsmodels, sympy, tabulate, tensorboard, tensorflow_addons,
  tensorflow_datasets, tensorflow_hub, tensorflow_probability, termcolor, terminaltables, tflearn,
  theano, timm, toml, toolz, torch, torchaudio, torchvision, tqdm, transformers, trimesh, typer,
  typing_extensions, tyro, visdom, wandb, wget, xarray, xgboost, yacs,
]

# The distributions that a command needs.
commands:
  coverage: [coverage]
  jupyter: [nbconvert, ipykernel]
  papermill: [papermill, ipykernel]
  ipython: [ipython]
  nosetests: [nose]
  py.test: [pytest]
  pytest: [pytest]

# The package that each of these needs at its own version.
released_together:
  jax: jaxlib
