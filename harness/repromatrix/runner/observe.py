"""Join the supervisor's and the probes' records into one observation."""

import json
import re
from pathlib import Path
from typing import Any

from repromatrix.diagnosis.tracebacks import find_exception
from repromatrix.errors import HostError
from repromatrix.observation import Observation, Raised
from repromatrix.runner.attempt_folder import AttemptFolder

_HEAD, _TAIL = 4_000, 16_000
_RELAYS = ("subprocess.CalledProcessError",)


def excerpt(text: str) -> str:
    if len(text) <= _HEAD + _TAIL:
        return text
    head, tail = text[:_HEAD].rpartition("\n")[0], text[-_TAIL:]
    return f"{head}\n[...]\n{tail.partition(chr(10))[2] or tail}"


def observe(attempt: AttemptFolder, keep_log_at: Path) -> Observation:
    try:
        ending = json.loads((attempt.folder / "ending.json").read_bytes())
        log = (attempt.folder / "log").read_bytes().decode(errors="replace")
    except (OSError, ValueError):
        raise HostError("the attempt left no record; check the free disk, then rerun") from None
    if ending["how"] == "stopped":
        raise HostError("something outside stopped the attempt; rerun")

    aliased = attempt.with_aliases
    log = aliased(log)
    keep_log_at.write_text(log, "utf-8")
    log = excerpt(log)
    records = _records(attempt.folder)
    first = records.pop(str(ending.get("pid")), None)
    everyone = [first, *records.values()] if first else list(records.values())
    chains = _deciding_exceptions(first, list(records.values()), ending)
    exceptions = [
        tuple(Raised.model_validate(link | {"message": aliased(link["message"])}) for link in chain)
        for chain in chains
    ]
    if not exceptions and ending["how"] == "exited" and ending["status"] > 0:
        exceptions = _printed_at_the_end(log)
    suites = [record["tests"] for record in everyone if record["tests"] is not None]
    tests = {name: outcome for suite in suites for name, outcome in suite.items()}
    ran_no_unittest = re.search(r"^Ran 0 tests in ", log[-200:], re.MULTILINE)
    return Observation.model_validate(
        ending
        | {
            "exceptions": exceptions,
            "device": device_of(everyone),
            "framework": next((name for record in everyone for name in record["devices"]), None),
            "libraries": sorted({aliased(path) for r in everyone for path in r["libraries"]}),
            "tests": tests if suites or ran_no_unittest else None,
            "log": log,
        }
    )


def device_of(records: list[dict[str, Any]]) -> str | None:
    """Return the attempt's device. One process's fallback to the CPU taints all of it.

    Where no framework says anything, a CUDA context counts as the GPU.
    """
    answers = {device for record in records for device in record["devices"].values()}
    if "cpu" in answers or answers == {"chosen cpu"}:
        return "cpu"
    return "gpu" if "gpu" in answers or any(r["has_cuda_context"] for r in records) else None


def _records(folder: Path) -> dict[str, dict[str, Any]]:
    """Return the probes' records by process id, the last written first."""
    paths = sorted(folder.glob("record*/*.json"), key=lambda path: -path.stat().st_mtime_ns)
    return {path.stem: json.loads(path.read_bytes()) for path in paths}


def _deciding_exceptions(
    first: dict[str, Any] | None, children: list[dict[str, Any]], ending: dict[str, Any]
) -> list[list[dict[str, Any]]]:
    """Return the first process's exceptions, unless it only passed on a child's failure."""
    own = first["exceptions"] if first else []
    if ending["how"] != "exited":
        return own if first and first["tests"] is None else []
    if own and own[0][0]["types"][0] not in _RELAYS:
        return list(own)
    failed = (child["exceptions"] for child in children if child["exceptions"])
    return [*next(failed, []), *own]


def _printed_at_the_end(log: str) -> list[tuple[Raised, ...]]:
    """Read an exception that the probe missed, since it was only printed, as Hydra does."""
    failure = find_exception(log)
    last_lines = "\n".join(log.strip().splitlines()[-4:])
    if failure and (failure.message.strip().splitlines() or [failure.type])[-1][-40:] in last_lines:
        return [(Raised(types=(failure.type,), message=failure.message),)]
    return []
