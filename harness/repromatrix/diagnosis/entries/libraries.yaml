# Libraries that old programs often use beside their framework.

- id: protobuf-too-new
  type: TypeError
  message: [Descriptors cannot not be created directly, Descriptors cannot be created directly]
  cause: A package holds code that was generated for protobuf 3, which protobuf 4 and later refuse.
  remedy: Pin protobuf<3.21, or upgrade that package.
  fixes: [{bounds: protobuf<3.21}]
  source: protobuf's message

- id: opengl-missing
  type: [AttributeError, ImportError, OSError, RuntimeError, FatalError]
  log:
    - object has no attribute 'eglQueryString'
    - object has no attribute 'glGetError'
    - Unable to load EGL library
    - Unable to load OpenGL library
    - Failed to load GLFW3
  also: mujoco
  cause: MuJoCo loads an OpenGL library as it is imported, and this machine has none that works.
  remedy: Set MUJOCO_GL=disable if nothing is rendered. Otherwise install EGL or OSMesa.
  fixes: [{env: [MUJOCO_GL=disable]}, {env: [MUJOCO_GL=off]}]
  source: "run: mujoco 2.3, on a base with no X11"

- id: opencv-needs-display
  type: ImportError
  message: ["libGL.so.1: cannot open", "libSM.so.6: cannot open", "libgthread-2.0.so.0: cannot open"]
  also: cv2
  cause: opencv-python needs a desktop's libraries, which this machine lacks.
  remedy: Use opencv-python-headless in its place.
  fixes: [{drop: opencv-python, add: opencv-python-headless}]
  source: opencv-python's README

- id: wandb-needs-login
  type: [UsageError, AuthenticationError]
  message: [api_key not configured, No API key configured]
  cause: The program reports to Weights & Biases, and nobody is logged in.
  remedy: Set WANDB_MODE=disabled, or log in and let WANDB_API_KEY through with `pass_env`.
  fixes: [{env: [WANDB_MODE=disabled]}]
  source: wandb's message

- id: gym-step-changed
  type: ValueError
  message: too many values to unpack (expected 4)
  also: .step(
  cause: From gym 0.26, step returns five values in place of four.
  remedy: Pin gym<0.26, or unpack terminated and truncated apart.
  fixes: [{bounds: gym<0.26}]
  source: gym 0.26.0's release notes

- id: yaml-needs-loader
  type: TypeError
  message: "load() missing 1 required positional argument: 'Loader'"
  cause: From PyYAML 6, yaml.load needs a Loader.
  remedy: Call yaml.safe_load, or pin pyyaml<6.
  fixes: [{bounds: pyyaml<6}]
  source: PyYAML's CHANGES

- id: httpx-proxies-removed
  type: TypeError
  message: got an unexpected keyword argument 'proxies'
  also: _base_client.py
  only_on: httpx>=0.28
  cause: httpx 0.28 removed `proxies`, which older API clients such as openai and anthropic pass.
  remedy: Upgrade the client in the last frames, or pin httpx<0.28.
  fixes: [{bounds: httpx<0.28}]
  source: "simonw/llm#709; run: openai 1.54.0, httpx 0.28.1"
