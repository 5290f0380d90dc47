"""Where attempts run: on which backend, on this machine or a cluster, and with which GPUs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from repromatrix.backends.choose import choose_backend
from repromatrix.backends.docker.backend import DockerBackend
from repromatrix.backends.protocol import Backend
from repromatrix.backends.venv.backend import VenvBackend
from repromatrix.commands.options import Execution
from repromatrix.cuda import gpus
from repromatrix.errors import InputError, suggest
from repromatrix.executors.local import LocalLauncher
from repromatrix.executors.slots import Slots, default_parallelism
from repromatrix.executors.slurm import CLUSTER, Slurm
from repromatrix.listener import Listener
from repromatrix.resolve.sources import Toolbox
from repromatrix.results import Hardware
from repromatrix.study.cells import PYTHON, wants_gpu
from repromatrix.study.matrix import Pairing
from repromatrix.system.machine import this_host

_EXECUTORS = ("local", "slurm")
_CLUSTER_JOBS = 32


@dataclass(frozen=True)
class Placement:
    backend: Backend
    host: Hardware
    gpus: tuple[gpus.Gpu, ...]
    slots: Slots
    folder: Path


def choose_placement(
    execution: Execution,
    pairings: Sequence[Pairing],
    tools: Toolbox,
    scratch: Path,
    listener: Listener,
) -> Placement:
    if execution.executor not in _EXECUTORS:
        advice = suggest(execution.executor, _EXECUTORS)
        raise InputError(f"--executor: there is no '{execution.executor}'. {advice}")
    if execution.executor == "slurm":
        return _on_cluster(execution, pairings, tools, scratch, listener)
    installed = gpus.read_gpus()
    present = gpus.choose_gpus(installed, execution.gpus)
    has_cuda_cells = any(wants_gpu(pairing.cell) for pairing in pairings)
    if present and not has_cuda_cells:
        listener.say(cpu_only_notice(present))
    if installed and has_cuda_cells and not present:
        listener.say("CUDA_VISIBLE_DEVICES names none of this host's GPUs; --gpus 0 overrides it")
    pythons = (pairing.cell[PYTHON] for pairing in pairings)
    name, why = choose_backend(
        execution.backend, pythons, tools, needs_gpu=bool(present) and has_cuda_cells
    )
    listener.say(f"backend: {name} ({why})")
    backend: Backend = (
        DockerBackend(tools, scratch)
        if name == "docker"
        else VenvBackend(tools, scratch, LocalLauncher(tools.stop))
    )
    slots = Slots(execution.jobs or default_parallelism(len(present)), tools.stop)
    return Placement(backend, this_host(), present, slots, scratch)


def cpu_only_notice(present: Sequence[gpus.Gpu]) -> str:
    return f"this runs on the CPU only; add --cuda 12 to use the {present[0].name}"


def _on_cluster(
    execution: Execution,
    pairings: Sequence[Pairing],
    tools: Toolbox,
    scratch: Path,
    listener: Listener,
) -> Placement:
    if execution.backend not in ("auto", "venv") or execution.gpus:
        raise InputError(
            "Slurm runs venv environments and picks the GPUs. Drop --backend and --gpus."
        )
    slurm = Slurm(tools.settings, tools.stop)
    listener.say("backend: venv (on Slurm); a first small job looks at the nodes")
    devices = max((p.repro.spec.devices for p in pairings if wants_gpu(p.cell)), default=0)
    pythons = filter(None, map(tools.pythons.find, {p.cell[PYTHON] for p in pairings}))
    host, present = slurm.survey(scratch, devices, [python.path for python in pythons])
    slots = Slots(execution.jobs or _CLUSTER_JOBS, tools.stop, exclusive_gpus=False)
    folder = tools.settings.cache.resolve() / CLUSTER
    return Placement(VenvBackend(tools, scratch, slurm), host, present, slots, folder)
