"""Keep one Apptainer image for each distinct lock and base, named by its content."""

import re
import shutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from repromatrix.backends.apptainer.bases import BaseFiles, base_file
from repromatrix.backends.apptainer.building import ImageBuild
from repromatrix.backends.apptainer.command import UNPACKS, Apptainer
from repromatrix.backends.apptainer.environment import ApptainerEnvironment
from repromatrix.backends.build_access import why_index_is_out_of_reach
from repromatrix.backends.build_context import render_context
from repromatrix.backends.footprint import Part, base_image_size, conda_size, unpacked
from repromatrix.backends.protocol import (
    DEFINITION,
    Backend,
    BackendContext,
    BuildLog,
    BuildSpec,
    Capabilities,
    cpu_image,
)
from repromatrix.cuda.gpus import Gpu
from repromatrix.diagnosis.check import Check
from repromatrix.digest import digest
from repromatrix.errors import UnavailableError
from repromatrix.settings import is_image_file
from repromatrix.store.gc import CacheItem, blocks_under, in_use, item_at
from repromatrix.store.keys import Identity
from repromatrix.system.folders import hold, scratch_folder
from repromatrix.system.process import run_program
from repromatrix.text import one_line

_FORMS = (".sif", ".squashfs", ".mounted")
_OURS = re.compile(r"((?:base-)?[0-9a-f]+)\.(?:sif|mounted|squashfs)")
_NOT_INSTALLED = "neither apptainer nor singularity is on PATH; install it, or load its module"


class ApptainerBackend(Backend):
    name = "apptainer"
    capabilities = Capabilities(containers=True, conda_packages=True, recipe=DEFINITION)
    why_chosen = "Apptainer starts a container here"

    def __init__(self, context: BackendContext) -> None:
        super().__init__(context)
        self._settings = context.settings
        found = shutil.which("apptainer") or shutil.which("singularity")
        self._program = found if sys.platform == "linux" else None
        self._folder = self._settings.cache.resolve() / "apptainer"
        self._bases = BaseFiles(self._program, self._folder, context)
        self._may_run_post = True
        # A cluster run has dozens of jobs under way, and its login node is shared.
        self._builds_at_once = threading.Semaphore(2)

    def identify(self, spec: BuildSpec) -> Identity:
        name = spec.base.image
        base = self._bases.former_digest(name) or self._bases.digest(name)
        # The base counts by its content, wherever its file lies.
        anywhere, sources = replace(spec.base, image="/base.sif"), self.context.sources
        context = render_context(
            anywhere, spec.lock, spec.project, sources, DEFINITION, for_key=True
        )
        project = spec.project and spec.project.key
        return Identity(self.name, digest(context.files, project, base), base_digest=base)

    @contextmanager
    def environment(
        self, spec: BuildSpec, log: BuildLog, *, private: bool = False
    ) -> Iterator[ApptainerEnvironment]:
        if self._program is None:
            raise UnavailableError(_NOT_INSTALLED)
        with self.keeping_base(spec):
            stem = self._folder / self.identify(spec).digest
        with self._bases.use(spec.base.image) as base, in_use(stem.with_suffix(".use")):
            apptainer = Apptainer(self._program, self.context.scratch, base, self.context.stop)
            with hold(stem.with_suffix(".making")):
                forms = map(stem.with_suffix, _FORMS)
                built = next(filter(Path.exists, forms), None)
                built = built or self._build(spec, apptainer, stem, log)
            yield ApptainerEnvironment(built, spec, apptainer, self.context)

    def why_not_chosen(self, pythons: Sequence[str], *, needs_gpu: bool) -> str | None:
        if self._program is None:
            return ""  # most hosts have none, and need not hear of it
        if reason := self.why_cannot_build():
            return reason
        names = [cpu_image(self._settings, python) for python in pythons]
        if problem := next(filter(None, map(self._bases.why_not_had, names)), None):
            return problem.cause
        starts, said = self._try(names[0]) if names else (True, "")
        return None if starts else said

    def why_cannot_build(self) -> str | None:
        own = self._settings.templates
        if own and any(own.glob("*Dockerfile.j2")) and not (own / f"{DEFINITION}.j2").exists():
            return f"the templates in {own} are Docker's alone; add {DEFINITION}.j2 beside them"
        return why_index_is_out_of_reach(self._settings) if self._program else _NOT_INSTALLED

    def lacks_image(self, name: str) -> bool:
        return self._bases.is_gone(name)

    def check_host(self, gpus: Sequence[Gpu]) -> Iterator[Check]:
        if self._program is None:
            return
        version = run_program([self._program, "--version"], self.context.stop).stdout.strip()
        name = cpu_image(self._settings, "3.11")
        if problem := self._bases.why_not_had(name):
            finding = f"{version}: {problem.cause}"
            yield Check(self.name, "problem", finding, problem.remedy or "mend that")
            return
        starts, said = self._try(name)
        if not starts:
            fix = "ask the site's administrators for user namespaces, or use --backend venv"
            yield Check(self.name, "problem", said, fix)
            return
        yield Check(self.name, "ok", f"{version} starts a container")
        way, _, offline = said.partition(",")
        if UNPACKS in way:
            finding = "images cannot be mounted here, so each attempt unpacks its own first"
            fix = "ask for access to /dev/fuse; meanwhile, point APPTAINER_TMPDIR at a fast disk"
            yield Check(self.name, "note", finding, fix)
        if not offline:
            finding = "a container cannot be cut off from the network here"
            yield Check(self.name, "note", finding, "ask for network namespaces, if that matters")

    def can_identify(self, spec: BuildSpec) -> bool:
        name = spec.base.image
        return base_file(name, self._folder).exists() or bool(self._bases.former_digest(name))

    @contextmanager
    def keeping_base(self, spec: BuildSpec) -> Iterator[None]:
        with self._bases.use(spec.base.image):
            self._bases.note_digest(spec.base.image)
            yield

    def parts_of(self, spec: BuildSpec) -> list[Part]:
        """An image is compressed, and has its own copy of its base."""
        name = spec.base.image
        base = base_file(name, self._folder)
        size = base.stat().st_size if base.is_file() else base_image_size(name)[0] // 2
        sizes = list(map(unpacked, spec.lock.packages))
        packages = (sum(likely for likely, _ in sizes) + conda_size(spec.lock)) * 2 // 3
        least = sum(least for _, least in sizes) // 2
        # The name of the image's file is known once the base is here.
        stems = (self.identify(spec).digest,) if self.can_identify(spec) else ()
        image = Part(digest(name, spec.lock.key), size + packages, least, stems)
        return [image] if is_image_file(name) else [Part(base.stem, size), image]

    def held_parts(self) -> set[str]:
        return {path.stem for path in self._folder.glob("*") if path.suffix in _FORMS}

    def cache_items(self) -> Iterator[CacheItem]:
        for path in self._folder.glob("*"):
            ours = _OURS.fullmatch(path.name)
            if ours and (mark := self._folder / f"{ours[1]}.use").exists():
                is_base = path.name.startswith("base-")
                yield item_at(f"Apptainer image {path.name}", path, mark, is_download=is_base)

    def _build(self, spec: BuildSpec, apptainer: Apptainer, stem: Path, log: BuildLog) -> Path:
        """Put the environment in the cache, whole or not at all, in a form that the site allows."""
        spec.lock.require_sources(self._settings)
        with self._builds_at_once, scratch_folder(self._settings.cache) as work:
            build = ImageBuild(spec, apptainer, self.context, work, log)
            build.write_context()
            if not (self._may_run_post and (made := build.as_image())):
                self._may_run_post = False
                made = build.as_mount()
            built = made.rename(stem.with_suffix(made.suffix))
        self.context.note_build(sum(blocks_under(built).values()))
        return built

    def _try(self, name: str) -> tuple[bool, str]:
        """Start a base image, and return the flags that it took, or else why it did not start."""
        assert self._program
        with self._bases.use(name) as base, scratch_folder(self._settings.cache) as scratch:
            apptainer = Apptainer(self._program, scratch, base, self.context.stop)
            starts, said = apptainer.run('echo "$way,$offline"', scratch)
        return starts, one_line(said)
