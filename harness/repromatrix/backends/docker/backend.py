"""The container backend: an image per distinct build context, tagged by its content."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from repromatrix.backends.docker.container import ContainerEnvironment, remove_abandoned_containers
from repromatrix.backends.docker.dockerfile import BuildContext, render_context
from repromatrix.backends.docker.engine import BuildFailed
from repromatrix.backends.protocol import Identity, Recipe
from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError, RepromatrixError, UnavailableError
from repromatrix.resolve.sources import Toolbox
from repromatrix.resolve.uv import blame_failure
from repromatrix.settings import Source, missing_source
from repromatrix.study.cells import wants_gpu
from repromatrix.system.folders import hold

IMAGES = "images"
REPOSITORY = "repromatrix"


class DockerBackend:
    name = "docker"

    def __init__(self, tools: Toolbox, scratch: Path) -> None:
        self._tools = tools
        self._scratch = scratch
        self._digests: dict[str, str] = {}
        self._swept = False

    def identify(self, recipe: Recipe) -> Identity:
        setting = "cuda_base_image" if wants_gpu(recipe.job.cell) else "base_image"
        base = self._image(recipe.job.base_image or "", setting)
        uv = self._image(self._tools.settings.uv_image, "uv_image")
        files = {k: text for k, text in self._context(recipe).files.items() if k != "ca-bundle.crt"}
        return Identity(digest(files, recipe.project and recipe.project.key, base, uv), base)

    @contextmanager
    def environment(
        self, recipe: Recipe, log: Callable[[str], object], *, private: bool = False
    ) -> Iterator[ContainerEnvironment]:
        key = self.identify(recipe).key
        tag = f"{REPOSITORY}:{key}"
        marks = self._tools.settings.cache / IMAGES
        if not self._swept:
            self._swept = True
            remove_abandoned_containers(self._tools.engine)
        with hold(marks / f"{key}.use", shared=True):
            (marks / f"{key}.use").touch()
            if not self._tools.engine.image_digest(tag):
                # Builds that run side by side would each make their own copy of a common layer.
                with hold(marks / f"{digest(recipe.job.base_image, recipe.lock.python)}.making"):
                    if not self._tools.engine.image_digest(tag):
                        self._build(recipe, tag, log)
            yield ContainerEnvironment(tag, recipe.lock, self._tools, self._scratch)

    def _context(self, recipe: Recipe) -> BuildContext:
        return render_context(recipe.job, recipe.lock, recipe.project, self._tools.settings)

    def _image(self, name: str, setting: str) -> str:
        if name not in self._digests:
            self._digests[name] = self._tools.engine.get(name, setting)
        return self._digests[name]

    def _build(self, recipe: Recipe, tag: str, log: Callable[[str], object]) -> None:
        settings = self._tools.settings
        arguments = {"UV_DEFAULT_INDEX": settings.index} if settings.index else {}
        if not settings.allows(Source.PYTHON_BUILDS):
            arguments["UV_PYTHON_DOWNLOADS"] = "never"
        last_step: list[str] = []

        def keep(text: str) -> None:
            if text.startswith("Step "):
                last_step.clear()
            last_step.append(text.replace("\x1b[91m", "").replace("\x1b[0m", ""))
            log(last_step[-1])

        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            self._context(recipe).write(Path(folder))
            try:
                self._tools.engine.build(Path(folder), tag, arguments, keep)
            except BuildFailed as error:
                raise _blame(recipe, "".join(last_step), str(error)) from None


def _blame(recipe: Recipe, step: str, error: str) -> RepromatrixError:
    if "No interpreter found" in step:
        need = f"the image {recipe.job.base_image} has no Python {recipe.lock.python}"
        return UnavailableError(missing_source(Source.PYTHON_BUILDS, need))
    if "E: Unable to locate package" in step and "Failed to fetch" not in step:
        return InstallError(
            f"apt has no package {step.rpartition('locate package ')[2].split()[0]}", step
        )
    if "\nerror: " in step:
        return blame_failure(step)
    last = step.strip().rpartition("\n")[2]
    return HostError(
        f"the image did not build ({error}; {last}). "
        "Check the settings build_network and ca_bundle."
    )
