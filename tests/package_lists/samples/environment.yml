name: rl
channels:
  - conda-forge
  - nvidia
dependencies:
  - python=3.10
  - pytorch::pytorch=2.1.0
  - numpy=1.26
  - scipy>=1.9,<1.13
  - ffmpeg
  - librosa
  - libjpeg-turbo
  - flax=0.7.2
  - pip:
      - -f https://wheels.example/jax_cuda_releases.html
      - jax[cuda11_pip]==0.4.19
      - flax==0.7.4
      - -e .
