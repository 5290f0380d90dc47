"""Find out what this host's container engine can do, for `auto`, the planner and `doctor`."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache

from repromatrix.backends.docker.bases import BaseImages
from repromatrix.backends.docker.engine import Engine
from repromatrix.backends.docker.footprint import engine_disk
from repromatrix.backends.docker.gpu_access import GpuTrial, requests_for, try_requests
from repromatrix.backends.protocol import BackendContext, cpu_image
from repromatrix.cuda.gpus import Gpu
from repromatrix.diagnosis.check import Check
from repromatrix.errors import HostError, UnavailableError
from repromatrix.settings import is_image_file

_ROOM_FOR_CUDA = 20 << 30
"""Enough for one cell. What a whole study needs is checked apart from this."""


class EngineChecks:
    def __init__(self, engine: Engine, bases: BaseImages, context: BackendContext) -> None:
        self._engine = engine
        self._bases = bases
        self._context = context
        self._settings = context.settings
        self._small_image = cpu_image(self._settings, "3.11")
        self.can_get = cache(engine.can_get)

    def why_no_gpu_access(self, gpus: Sequence[Gpu]) -> str | None:
        if self._context.is_remote:
            return None  # the GPUs belong to the nodes, whose engines are tried by each attempt
        trial = self._try_gpus(gpus)
        return f"{trial.problem}; {trial.remedy}" if trial and trial.problem else None

    def why_not_chosen(self, pythons: Sequence[str], *, needs_gpu: bool) -> str | None:
        settings = self._settings
        if self._context.is_remote:
            return "compute nodes seldom have a container engine"
        if sys.platform == "darwin":
            return "on macOS a container would test Linux, in a virtual machine"
        if is_image_file(settings.base_image) or is_image_file(settings.cuda_base_image):
            return "the base image is a SIF file"
        if self._engine.version is None:
            return "no container engine answers"
        bases = [cpu_image(settings, python) for python in pythons]
        for image in dict.fromkeys([*bases, settings.uv_image]):
            if not self.can_get(image):
                return f"the container engine cannot get the image {image}"
        self._small_image = next(iter(bases), self._small_image)
        trial = self._try_gpus(()) if needs_gpu else None
        return trial.problem if trial else None

    def check_host(self, gpus: Sequence[Gpu]) -> Iterator[Check]:
        engine = self._engine
        if engine.version is None:
            fix = (
                "for images, start Docker or set DOCKER_HOST, and check that you may use its socket"
            )
            yield Check("engine", "note", "none answers, so cells run in local environments", fix)
            return
        kind = "Podman" if engine.is_podman else "Docker"
        yield Check("engine", "ok", f"{kind} {engine.version['Version']}")
        images = {"base_image": self._small_image, "uv_image": self._settings.uv_image}
        for setting, image in images.items():
            if not is_image_file(image) and not self.can_get(image):
                fix = f"pull it, or name a mirror in the setting {setting}"
                yield Check("engine", "problem", f"it cannot get the image {image}", fix)
        yield self._check_toolkit(gpus)
        yield engine_disk(engine.info).check(
            "the engine's images", _ROOM_FOR_CUDA if gpus else 5 << 30
        )

    def _try_gpus(self, gpus: Sequence[Gpu]) -> GpuTrial | None:
        """Start a small container with these GPUs. Return None if there is no image to start."""
        engine = self._engine
        try:
            with self._bases.use(self._small_image, "base_image"):
                requests = requests_for(engine, self._settings.gpu_request, gpus)
        except (HostError, UnavailableError):
            return None
        return try_requests(engine, self._small_image, requests)

    def _check_toolkit(self, gpus: Sequence[Gpu]) -> Check:
        if not gpus:
            fix = "on a GPU host, install the NVIDIA Container Toolkit and run this there"
            return Check("toolkit", "note", "not tried, since there is no GPU to give", fix)
        trial = self._try_gpus(gpus)
        if trial is None:
            finding = f"not tried, for want of the image {self._small_image}"
            return Check("toolkit", "note", finding, "pull it, or name another in base_image")
        if trial.problem:
            return Check("toolkit", "problem", trial.problem, trial.remedy or "")
        return Check("toolkit", "ok", f"a container was given a GPU ({trial.request.style})")
