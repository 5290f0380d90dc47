"""`doctor`'s checks of this host: its backends, driver, Pythons, sources and disk."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from packaging.version import Version

from repromatrix.backends import BACKENDS
from repromatrix.backends.footprint import cache_disk
from repromatrix.backends.protocol import BackendContext
from repromatrix.cuda.gpus import Gpu
from repromatrix.cuda.runtime import majors
from repromatrix.diagnosis.check import Check
from repromatrix.errors import HostError
from repromatrix.frameworks import FRAMEWORKS, default_framework
from repromatrix.guest import seccomp
from repromatrix.guest.processes import can_measure_memory
from repromatrix.resolve.sources import Sources
from repromatrix.settings import Source
from repromatrix.system.process import Stop

_ROOM = 10 << 30


def check_host(sources: Sources, gpus: Sequence[Gpu]) -> Iterator[Check]:
    cache = sources.settings.cache
    for backend in BACKENDS.values():
        yield from backend(BackendContext(sources, cache, Stop())).check_host(gpus)
    yield from _gpus(gpus)
    yield _pythons(sources)
    yield from _sources(sources)
    yield cache_disk(cache).check("the cache", _ROOM)
    if not can_measure_memory():
        finding = "this host has neither /proc nor a working ps, so venv cannot enforce `memory`"
        yield Check("memory", "note", finding, "mount /proc, install ps, or use Docker")
    if not seccomp.is_allowed():
        finding = "this kernel does not show which files a program uses, so results are not reused"
        yield Check("watching", "note", finding, "see docs/reference/files.md")


def _gpus(gpus: Sequence[Gpu]) -> Iterator[Check]:
    if not gpus:
        fix = "if there is one, check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
        yield Check("driver", "note", "NVML shows no GPU, so CUDA cells will be not-run", fix)
    for gpu in gpus:
        capability = gpu.compute_capability
        usable = [
            str(number)
            for number, major in majors().items()
            if Version(gpu.driver) >= major.driver and capability >= major.capability
        ]
        finding = (
            f"GPU {gpu.number}: {gpu.name}, compute capability {capability}, driver {gpu.driver}"
        )
        if usable:
            yield Check("driver", "ok", f"{finding}; runs CUDA {', '.join(usable)}")
        else:
            fix = "update the driver or the GPU"
            yield Check("driver", "problem", f"{finding}; too old for CUDA 11", fix)


def _pythons(sources: Sources) -> Check:
    found = {str(minor): sources.pythons.find(str(minor)) for minor in sources.pythons.minors}
    here = ", ".join(python.version for python in found.values() if python)
    closed = [minor for minor in found if sources.pythons.why_unavailable(minor)]
    if closed:
        fix = "install them, or add python-builds or conda-forge to REPROMATRIX_SOURCES"
        return Check("pythons", "note", f"{here}; no way to get {', '.join(closed)}", fix)
    return Check("pythons", "ok", f"{here}; others are downloaded when needed")


def _sources(sources: Sources) -> Iterator[Check]:
    settings = sources.settings
    questions: dict[Source, Callable[[], object]] = {
        Source.INDEX: lambda: sources.index.require_answer(default_framework().name),
        Source.CONDA_FORGE: lambda: sources.conda.solve(["zlib"], None),
    }
    for page in (page for each in FRAMEWORKS.values() for page in each.links_pages(sources)):
        questions[page.source] = partial(sources.index.require_page, page)
    for source, request in questions.items():
        if settings.allows(source):
            try:
                request()
                yield Check("sources", "ok", f"{source} answers")
            except HostError as error:
                fix = f"mend that, or leave {source} out of REPROMATRIX_SOURCES"
                yield Check("sources", "problem", str(error), fix)
    if closed := [source for source in Source if not settings.allows(source)]:
        fix = "add them to REPROMATRIX_SOURCES, if this network reaches them"
        yield Check("sources", "note", f"jobs that need {', '.join(closed)} will be not-run", fix)
