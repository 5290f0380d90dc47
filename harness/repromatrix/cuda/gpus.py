"""This host's GPUs, through NVML. `read_gpus` is the one seam at which tests fake a GPU."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from repromatrix.errors import InputError


@dataclass(frozen=True)
class Gpu:
    index: int
    uuid: str
    name: str
    driver: str
    capability: tuple[int, int]

    @property
    def compute_capability(self) -> Version:
        return Version("{}.{}".format(*self.capability))


def read_gpus() -> tuple[Gpu, ...]:
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return ()
    try:
        driver = pynvml.nvmlSystemGetDriverVersion()
        found = []
        for index in range(pynvml.nvmlDeviceGetCount()):
            try:
                handle = pynvml.nvmlDeviceGetHandleByIndex(index)
                major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(handle)
                uuid, name = pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle)
            except pynvml.NVMLError:
                continue  # fallen off the bus, or fenced off by a scheduler
            found.append(Gpu(index, uuid, name, driver, (major, minor)))
        return tuple(found)
    finally:
        pynvml.nvmlShutdown()


def choose_gpus(present: Sequence[Gpu], chosen: str | None) -> tuple[Gpu, ...]:
    """Apply `--gpus`, or else CUDA_VISIBLE_DEVICES. Numbers are nvidia-smi's."""
    wanted = chosen if chosen is not None else os.environ.get("CUDA_VISIBLE_DEVICES")
    if wanted is None or wanted == "all":
        return tuple(present)
    picked: list[Gpu] = []
    for word in (each.strip() for each in wanted.split(",")):
        by_uuid = word.startswith("GPU-")
        gpu = next(
            (g for g in present if word == str(g.index) or (by_uuid and g.uuid.startswith(word))),
            None,
        )
        if gpu is None and chosen is not None:
            listing = ", ".join(f"{g.index} ({g.name})" for g in present) or "none"
            raise InputError(f"--gpus: there is no GPU '{word}'. This host has: {listing}.")
        if gpu is None:
            break  # as CUDA does, at the first entry that it cannot use
        picked.append(gpu)
    return tuple(dict.fromkeys(picked))
