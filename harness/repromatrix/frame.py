"""Lay out a run's results as a pandas DataFrame."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

    from repromatrix.results import Result, Run

_TYPES = {
    "outcome": "str",
    "ran": "bool",
    "control": "bool",
    "reason": "str",
    "error_type": "object",
    "device": "object",
    "gpu": "object",
    "platform": "object",
    "backend": "object",
    "finished": "datetime64[us, UTC]",
    "attempts": "int64",
    "seconds": "float64",
    "peak_memory": "float64",
}


def frame_of(run: "Run") -> "DataFrame":
    import pandas  # which takes longer than a short run

    axes = dict.fromkeys(axis for result in run.results for axis in result.cell)
    metrics = dict.fromkeys(name for result in run.results for name in result.metrics)
    # A package or a metric may have the name of another column, and is then headed as in the CSV.
    taken = {"repro", *_TYPES}
    of_axis = {x: f"{x} (axis)" if x in taken else x for x in axes}
    of_metric = {x: f"metric:{x}" if x in taken or x in axes else x for x in metrics}
    rows = [
        {"repro": result.repro, **_facts(result)}
        | {of_axis[axis]: value for axis, value in result.cell.items()}
        | {of_metric[name]: x for name, x in result.numbers.items() if name in result.metrics}
        for result in run.results
    ]
    columns = ["repro", *of_axis.values(), *_TYPES, *of_metric.values()]
    return pandas.DataFrame(rows, columns=columns).astype(_TYPES)


def _facts(result: "Result") -> dict[str, object]:
    return {
        "outcome": result.outcome.value,
        "ran": result.outcome.ran,
        "control": result.control,
        "reason": result.reason,
        "error_type": result.error and result.error.type,
        "device": result.device,
        "gpu": result.hardware and result.hardware.gpu,
        "platform": result.hardware and result.hardware.platform,
        "backend": result.backend,
        "finished": result.finished,
        "attempts": result.attempts,
        "seconds": result.seconds,
        "peak_memory": result.peak_memory,
    }
