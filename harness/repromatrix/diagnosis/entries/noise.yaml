# Lines that look alarming and stop nothing.

- id: tensorrt-absent
  log: [TF-TRT Warning, Could not load dynamic library 'libnvinfer]
  harmless: true
  cause: TensorFlow looks for TensorRT when it is imported. jax does not use TensorRT.
  remedy: &hide Ignore it, or hide it with TF_CPP_MIN_LOG_LEVEL=3.
  source: &tensorflow "run: tensorflow 2.15.0"

- id: factory-registered-twice
  log: Attempting to register factory for plugin
  harmless: true
  cause: TensorFlow registers its CUDA libraries twice when it is imported, and logs that as an error.
  remedy: *hide
  source: *tensorflow

- id: cpu-instructions-notice
  log: This TensorFlow binary is optimized
  harmless: true
  cause: TensorFlow lists the CPU instructions that it was not compiled to use.
  remedy: *hide
  source: *tensorflow

- id: other-backends-absent
  log: [Unable to initialize backend 'rocm', Unable to initialize backend 'tpu]
  harmless: true
  cause: jax tries every kind of accelerator, and notes that there is no TPU or AMD GPU.
  remedy: Ignore it.
  source: "run: jax 0.4.25"

- id: parallel-compilation-off
  log: disabling parallel compilation
  harmless: true
  cause: The driver is older than ptxas, so XLA compiles more slowly. Results are unchanged.
  remedy: Ignore it, or upgrade the driver.
  source: jax-ml/jax#18027

- id: torch-tracer-warning
  log: "TracerWarning:"
  harmless: true
  cause: torch.jit.trace records a Python value as a constant. That raises nothing.
  remedy: Ignore it, unless the value should vary between calls.
  source: pytorch/pytorch torch/jit/_trace.py
