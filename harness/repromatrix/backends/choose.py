"""Decide between the backends, and say why."""

from collections.abc import Iterable

from repromatrix.errors import InputError, suggest
from repromatrix.resolve.sources import Toolbox

NAMES = ("auto", "venv", "docker")


def choose_backend(
    asked: str, pythons: Iterable[str], tools: Toolbox, *, needs_gpu: bool
) -> tuple[str, str]:
    if asked not in NAMES:
        raise InputError(f"--backend: there is no backend '{asked}'. {suggest(asked, NAMES)}")
    if asked != "auto":
        return asked, "as asked"
    if tools.engine.version is None:
        return "venv", "no container engine answers"
    settings = tools.settings
    if needs_gpu and settings.gpu_request == "auto" and not tools.engine.gpu_styles:
        return "venv", "the container engine lacks the NVIDIA Container Toolkit"
    bases = [settings.base_image.replace("{python}", python) for python in pythons]
    for image in dict.fromkeys([*bases, settings.uv_image]):
        if not tools.engine.can_get(image):
            return "venv", f"the container engine cannot get the image {image}"
    return "docker", "an engine answers and can get the base image"
