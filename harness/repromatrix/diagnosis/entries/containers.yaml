# Docker and NVIDIA's container toolkit.

- id: container-toolkit-missing
  log: [could not select device driver, failed to discover GPU vendor from CDI]
  cause: The container engine cannot hand out GPUs, since NVIDIA's Container Toolkit is not set up.
  remedy: Install nvidia-container-toolkit, then restart the Docker daemon.
  source: moby/moby daemon/

- id: cdi-spec-missing
  log: unresolvable CDI devices
  cause: A GPU was requested through CDI, and the host has no specification for it.
  remedy: Run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`.
  source: cncf-tags/container-device-interface

- id: driver-older-than-image
  log:
    - "unsatisfied condition: cuda>="
    - forward compatibility was attempted on non supported HW
  cause: The host's NVIDIA driver is older than the image's CUDA needs.
  remedy: Use an image with an older CUDA, or upgrade the driver.
  source: NVIDIA/nvidia-container-toolkit#152; NVIDIA/nvidia-docker#1515

- id: image-tag-missing
  log: manifest unknown
  cause: The registry has no such image tag. NVIDIA deletes old CUDA tags.
  remedy: Choose a tag that still exists, usually the last patch release of that CUDA.
  source: NVIDIA/nvidia-docker#1768

- id: buildkit-needed
  log: option requires BuildKit
  cause: The Dockerfile uses an option, such as --mount or --chmod, that the classic builder lacks.
  remedy: Take the option out of the Dockerfile, or build with `docker buildx build`.
  source: moby/moby dispatchers.go
