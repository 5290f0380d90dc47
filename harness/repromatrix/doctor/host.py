"""The engine, NVIDIA's toolkit and driver, Pythons, sources and disk."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from repromatrix.cuda.gpus import Gpu
from repromatrix.diagnosis.check import Check
from repromatrix.errors import HostError
from repromatrix.frameworks.jax import facts as table
from repromatrix.frameworks.jax.jaxlib import archive_page
from repromatrix.quantities import format_size
from repromatrix.resolve.sources import Toolbox
from repromatrix.settings import Source

_ROOM = 10 << 30


def check_host(tools: Toolbox, gpus: Sequence[Gpu]) -> Iterator[Check]:
    yield from _engine(tools, gpus)
    yield from _gpus(gpus)
    yield _pythons(tools)
    yield from _sources(tools)
    yield _disk(tools.settings.cache)


def _engine(tools: Toolbox, gpus: Sequence[Gpu]) -> Iterator[Check]:
    engine, settings = tools.engine, tools.settings
    if engine.version is None:
        fix = "for images, start Docker or set DOCKER_HOST, and check that you may use its socket"
        yield Check("engine", "note", "none answers, so cells run in local environments", fix)
        return
    yield Check(
        "engine", "ok", f"{'Podman' if engine.is_podman else 'Docker'} {engine.version['Version']}"
    )
    images = {
        "base_image": settings.base_image.replace("{python}", "3.11"),
        "uv_image": settings.uv_image,
    }
    for setting, image in images.items():
        if not engine.can_get(image):
            fix = f"pull it, or name a mirror in the setting {setting}"
            yield Check("engine", "problem", f"it cannot get the image {image}", fix)
    if engine.gpu_request in engine.gpu_styles:
        yield Check("toolkit", "ok", f"containers can be given a GPU ({engine.gpu_request})")
    elif engine.gpu_styles:
        finding = (
            f"gpu_request is {engine.gpu_request}, and the engine offers {engine.gpu_styles[0]}"
        )
        yield Check("toolkit", "problem", finding, "set gpu_request to auto")
    else:
        fix = "install the NVIDIA Container Toolkit; for CDI, also run `nvidia-ctk cdi generate`"
        yield Check(
            "toolkit", "problem" if gpus else "note", "containers cannot be given a GPU", fix
        )


def _gpus(gpus: Sequence[Gpu]) -> Iterator[Check]:
    if not gpus:
        fix = "if there is one, check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
        yield Check("driver", "note", "NVML shows no GPU, so CUDA cells will be not-run", fix)
    for gpu in gpus:
        capability = Version("{}.{}".format(*gpu.capability))
        usable = [
            str(number)
            for number, major in table.majors().items()
            if Version(gpu.driver) >= major.driver and capability >= major.capability
        ]
        finding = (
            f"GPU {gpu.index}: {gpu.name}, compute capability {capability}, driver {gpu.driver}"
        )
        if usable:
            yield Check("driver", "ok", f"{finding}; runs CUDA {', '.join(usable)}")
        else:
            yield Check(
                "driver", "problem", f"{finding}; too old for jax", "update the driver or the GPU"
            )


def _pythons(tools: Toolbox) -> Check:
    found = {str(minor): tools.pythons.find(str(minor)) for minor in tools.pythons.minors}
    here = ", ".join(python.version for python in found.values() if python)
    closed = [minor for minor in found if tools.pythons.why_unavailable(minor)]
    if closed:
        fix = "install them, or add python-builds or conda-forge to REPROMATRIX_SOURCES"
        return Check("pythons", "note", f"{here}; no way to get {', '.join(closed)}", fix)
    return Check("pythons", "ok", f"{here}; others are downloaded when needed")


def _sources(tools: Toolbox) -> Iterator[Check]:
    settings = tools.settings
    questions: dict[Source, Callable[[], object]] = {
        Source.INDEX: lambda: tools.index.ask("jax"),
        Source.CONDA_FORGE: lambda: tools.conda.solve(["zlib"], None),
        Source.JAX_ARCHIVE: lambda: tools.index.ask_archive(archive_page(settings, cuda=True)),
    }
    for source, ask in questions.items():
        if settings.allows(source):
            try:
                ask()
                yield Check("sources", "ok", f"{source} answers")
            except HostError as error:
                fix = f"mend that, or leave {source} out of REPROMATRIX_SOURCES"
                yield Check("sources", "problem", str(error), fix)
    if closed := [source for source in Source if not settings.allows(source)]:
        fix = "add them to REPROMATRIX_SOURCES, if this network reaches them"
        yield Check("sources", "note", f"jobs that need {', '.join(closed)} will be not-run", fix)


def _disk(cache: Path) -> Check:
    free = shutil.disk_usage(next(path for path in (cache, *cache.parents) if path.exists())).free
    finding = f"{format_size(free)} free for {cache}"
    if free >= _ROOM:
        return Check("disk", "ok", finding)
    fix = "run `repromatrix gc --all`, or move REPROMATRIX_CACHE; a CUDA cell takes 3.5 GB"
    return Check("disk", "problem", finding, fix)
