"""Build one image for each distinct build context, tagged by its content."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from repromatrix.backends.build_access import why_index_is_out_of_reach
from repromatrix.backends.build_context import render_context
from repromatrix.backends.build_failures import blame_docker_build
from repromatrix.backends.docker.bases import BaseImages
from repromatrix.backends.docker.build_inputs import prepare_build
from repromatrix.backends.docker.container import remove_abandoned_containers
from repromatrix.backends.docker.engine import Engine
from repromatrix.backends.docker.environment import ContainerEnvironment
from repromatrix.backends.docker.footprint import engine_disk
from repromatrix.backends.docker.host_checks import EngineChecks
from repromatrix.backends.docker.image_store import REPOSITORY, ImageStore
from repromatrix.backends.docker.mounted import CannotMount, WheelMounter
from repromatrix.backends.footprint import Disk, Part
from repromatrix.backends.local_packages import copy_local_packages
from repromatrix.backends.protocol import (
    Backend,
    BackendContext,
    BaseSystem,
    BuildLog,
    BuildSpec,
    Capabilities,
    cpu_image,
)
from repromatrix.cuda.gpus import Gpu
from repromatrix.diagnosis.check import Check
from repromatrix.digest import digest
from repromatrix.errors import InstallError, UnavailableError
from repromatrix.settings import Source, is_image_file
from repromatrix.store.gc import CacheItem, in_use
from repromatrix.store.keys import Identity
from repromatrix.system.folders import hold
from repromatrix.text import strip_terminal_codes


class DockerBackend(Backend):
    name = "docker"
    # conda-forge's packages are locked for the host's system, and an image is Linux.
    capabilities = Capabilities(containers=True, conda_packages=sys.platform == "linux")
    why_chosen = "an engine answers and can get the base image"

    def __init__(self, context: BackendContext) -> None:
        super().__init__(context)
        self._settings = context.settings
        self._engine = Engine(context.settings, context.stop)
        self._bases = BaseImages(self._engine, context)
        self._checks = EngineChecks(self._engine, self._bases, context)
        self._images = ImageStore(self._engine, self._bases, context)
        self._marks = self._images.marks
        self._sweep_once = cache(partial(remove_abandoned_containers, self._engine))

    def identify(self, spec: BuildSpec) -> Identity:
        if is_image_file(spec.base.image):
            raise UnavailableError(f"{spec.base.image} is a SIF file; use --backend apptainer")
        base = self._bases.digest(spec.base.image, self._setting_of(spec.base))
        uv = self._bases.digest(self._settings.uv_image, "uv_image")
        sources = self.context.sources
        files = render_context(spec.base, spec.lock, spec.project, sources, for_key=True).files
        parts = (files, spec.project and spec.project.key, base, uv)
        return Identity(self.name, digest(*parts), base, parts)

    @contextmanager
    def environment(
        self, spec: BuildSpec, log: BuildLog, *, private: bool = False
    ) -> Iterator[ContainerEnvironment]:
        self._sweep_once()
        # The steps of a user's own template may use the packages, or change them.
        may_mount = self.context.is_search and not private and not self._settings.templates
        with self.keeping_base(spec), ExitStack() as stack:
            mounted = self._mounted(spec, log, stack) if may_mount else None
            yield mounted or stack.enter_context(self._built(spec, log))

    def why_not_chosen(self, pythons: Sequence[str], *, needs_gpu: bool) -> str | None:
        reason = why_index_is_out_of_reach(self._settings)
        return reason or self._checks.why_not_chosen(pythons, needs_gpu=needs_gpu)

    def why_cannot_build(self) -> str | None:
        if self._engine.version is None:
            return "no container engine answers; start it, or use venv"
        return why_index_is_out_of_reach(self._settings)

    def why_no_gpu_access(self, gpus: Sequence[Gpu]) -> str | None:
        return self._checks.why_no_gpu_access(gpus)

    def lacks_image(self, name: str) -> bool:
        return not is_image_file(name) and self._checks.can_get(name) is False

    def check_host(self, gpus: Sequence[Gpu]) -> Iterator[Check]:
        return self._checks.check_host(gpus)

    def can_identify(self, spec: BuildSpec) -> bool:
        if is_image_file(spec.base.image) or not self._settings.allows(Source.REGISTRY):
            return True  # nothing would be pulled
        return all(map(self._bases.known_digest, (spec.base.image, self._settings.uv_image)))

    @contextmanager
    def keeping_base(self, spec: BuildSpec) -> Iterator[None]:
        if is_image_file(spec.base.image):
            yield  # `identify` refuses it
            return
        with (
            self._bases.use(spec.base.image, self._setting_of(spec.base)),
            self._bases.use(self._settings.uv_image, "uv_image"),
        ):
            yield

    def parts_of(self, spec: BuildSpec) -> list[Part]:
        return self._images.parts_of(spec)

    def held_parts(self) -> set[str]:
        return self._images.held_parts()

    def disk(self) -> Disk:
        return engine_disk(self._engine.info if self._engine.version else {})

    def cache_items(self) -> Iterator[CacheItem]:
        return self._images.cache_items()

    def _setting_of(self, base: BaseSystem) -> str:
        """Name the setting that a cell's base image came from."""
        is_plain = base.image == cpu_image(self._settings, base.python)
        return "base_image" if is_plain and base.cuda_libraries != "image" else "cuda_base_image"

    def _mounted(
        self, spec: BuildSpec, log: BuildLog, stack: ExitStack
    ) -> ContainerEnvironment | None:
        """Build all but the wheels, and mount those. Return None if only a whole image will do."""
        built = tuple(each for each in spec.lock.packages if not each.is_remote_wheel)
        rest = replace(spec, lock=spec.lock.model_copy(update={"packages": built}))
        try:
            image = stack.enter_context(self._built(rest, log))
        except (InstallError, UnavailableError):
            if not (built or spec.project):
                raise
            return None  # a build may call a program that one of the wheels supplies
        described = self._marks / f"{image.name.rpartition(':')[2]}.json"
        mounter = WheelMounter(self._engine, self.context, image.name, spec.lock, log)
        try:
            return replace(image, wheels=stack.enter_context(mounter.wheels(described)))
        except CannotMount as reason:
            log(f"building a whole image: {reason}\n")
            return None

    @contextmanager
    def _built(self, spec: BuildSpec, log: BuildLog) -> Iterator[ContainerEnvironment]:
        """Yield the image, built if need be, and keep `gc` from it meanwhile."""
        key = self.identify(spec).digest
        tag, mark = f"{REPOSITORY}:{key}", self._marks / f"{key}.use"
        with in_use(mark):
            if not self._engine.image_digest(tag):
                # Builds that run side by side would each make their own copy of a common layer.
                with hold(self._marks / f"{digest(spec.base.image, spec.lock.python)}.making"):
                    if not self._engine.image_digest(tag):
                        mark.with_suffix(".json").unlink(missing_ok=True)  # its description
                        self._build(spec, tag, log)
                self._images.note_layers(spec, tag)
            archive = mark.with_suffix(".tar") if self.context.is_remote else None
            if archive:
                with hold(mark.with_suffix(".saving")):
                    if not archive.exists():
                        self._engine.save(tag, archive)
                        self.context.note_build(archive.stat().st_size)
            yield ContainerEnvironment(tag, archive, spec.lock.minor, self.context)

    def _build(self, spec: BuildSpec, tag: str, log: BuildLog) -> None:
        spec.lock.require_sources(self._settings)
        last_step: list[str] = []

        def keep(text: str) -> None:
            if text.startswith(("Step ", "STEP ")):
                last_step.clear()
            last_step.append(strip_terminal_codes(text))
            log(last_step[-1])

        rendered = render_context(spec.base, spec.lock, spec.project, self.context.sources)
        build = prepare_build(rendered, spec.base.image, self._engine, self._settings)
        with tempfile.TemporaryDirectory(dir=self.context.scratch) as scratch:
            folder = Path(scratch)
            build.context.write(folder)
            copy_local_packages(spec, folder, self.context)
            if error := self._engine.build(folder, tag, build.arguments, build.network, keep):
                step, setting = "".join(last_step), self._setting_of(spec.base)
                raise blame_docker_build(step, error, spec.base, setting, self.context.sources)
