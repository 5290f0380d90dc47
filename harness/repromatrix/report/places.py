"""Where a result sits: its cell and, as one more axis, the GPU that it ran on."""

from collections.abc import Iterable, Mapping

from packaging.version import Version

from repromatrix.results import Result
from repromatrix.study.cells import CPU, CUDA, PYTHON, describe, value_order
from repromatrix.text import one_line

# Upper case, so no package has this name.
GPU = "GPU"

CellKey = tuple[str, tuple[tuple[str, str], ...]]


def cell_key(result: Result) -> CellKey:
    """The same for one repro in one cell, on any machine."""
    return result.repro, tuple(sorted({CUDA: CPU, **result.cell}.items()))


def gpu_model(result: Result) -> str:
    return (result.hardware and result.hardware.gpu) or ""


def gpu_of(result: Result) -> str:
    """The model with its driver, either of which can change an outcome; empty with no GPU."""
    model, driver = gpu_model(result), result.hardware and result.hardware.driver
    return f"{model} (driver {driver})" if model and driver else model


def place_of(result: Result) -> dict[str, str]:
    return {**result.cell, CUDA: result.cell.get(CUDA, CPU), GPU: gpu_of(result)}


def axis_order(value: str) -> tuple[bool, tuple[int, Version, str]]:
    return value == "latest", value_order(value)


def axis_values(places: Iterable[Mapping[str, str]]) -> dict[str, list[str]]:
    """Each axis with its values in order; `""` stands for places that lack the axis."""
    places = list(places)
    axes = dict.fromkeys(axis for place in places for axis in place)
    return {axis: sorted({p.get(axis, "") for p in places}, key=axis_order) for axis in axes}


def axis_name(axis: str) -> str:
    return {PYTHON: "Python", CUDA: "CUDA"}.get(axis) or one_line(axis, 40)


def setting(axis: str, value: str) -> str:
    """`jax 0.5.0`, `CUDA 12` or `CPU`."""
    if (axis, value) == (CUDA, CPU):
        return "CPU"
    if not value:
        return "no GPU" if axis == GPU else f"default {axis_name(axis)}"
    return one_line(value, 80) if axis == GPU else f"{axis_name(axis)} {one_line(value, 40)}"


def cell_in_words(result: Result) -> str:
    return ", ".join(setting(axis, value) for axis, value in place_of(result).items() if value)


def cell_as_flags(result: Result) -> str:
    """In the spelling that `--only` takes."""
    gpu = gpu_of(result)
    return one_line(describe(result.cell) + (f" on {gpu}" if gpu else ""))
