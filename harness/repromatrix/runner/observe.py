"""Join the supervisor's and the probes' records into one observation."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from repromatrix.backends.protocol import HAD_NETWORK
from repromatrix.diagnosis.missing_names import NEVER_STARTED
from repromatrix.diagnosis.tracebacks import find_exception
from repromatrix.errors import HostError, UnavailableError
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.observation import Observation, Raised
from repromatrix.runner.attempt_folder import AttemptFolder
from repromatrix.runner.journal import SuiteJournal, observed_tests, read_literal
from repromatrix.text import strip_terminal_codes

_HEAD, _TAIL = 4_000, 16_000
LAST_OUTPUT = 4_000
"""How much of the output's end is searched for what made a program fail."""
_PATH = re.compile(r"[\w./@+-]+")
_RELAYS = ("subprocess.CalledProcessError",)
_MAX_HIDDEN = 10
_PROCESS_CRASH = re.compile(r"^Process \S+:\n(?=Traceback)", re.MULTILINE)
_WORKER_CRASH = re.compile(r"^(?:Process \S+|Exception in thread .+):\n(?=Traceback)", re.MULTILINE)
# A process ends in these when another stops it, or stops reading from it.
_STOPPED = ("KeyboardInterrupt", "BrokenPipeError")
_SUGGESTION = re.compile(r"\. Did you (?:mean|forget)\b.*\?$")

Fields = Mapping[str, Any]
"""What the supervisor or a probe wrote down."""
Chain = Sequence[Fields]


def excerpt(text: str) -> str:
    if len(text) <= _HEAD + _TAIL:
        return text
    head, tail = text[:_HEAD].rpartition("\n")[0], text[-_TAIL:]
    return f"{head}\n[...]\n{tail.partition(chr(10))[2] or tail}"


def read_ending(attempt: AttemptFolder) -> tuple[Fields, str]:
    """Return the supervisor's record and the program's output."""
    try:
        ending = json.loads((attempt.folder / "ending.json").read_bytes())
        log = (attempt.folder / "log").read_bytes().decode(errors="replace")
    except (OSError, ValueError):
        raise HostError("the attempt left no record; check the free disk, then rerun") from None
    if ending["how"] == "stopped":
        raise HostError("something outside stopped the attempt; rerun")
    _check_copy_sufficed(attempt, ending, log)
    return ending, log


def _check_copy_sufficed(attempt: AttemptFolder, ending: Fields, log: str) -> None:
    """Raise if an attempt could not be given a file that it needed."""
    if ending["how"] == "refused":
        raise UnavailableError(ending["reason"])
    if ending.get("watched", True) or not ending.get("status"):
        return
    files, tail = attempt.files, log[-LAST_OUTPUT:]
    why = "this host does not let us watch a program"
    if ending["shows_all"]:
        if denial := re.search(r".*Read-only file system.*", tail):
            raise UnavailableError(
                f"{why}, so it may write only in its own folder ({denial[0].strip()[-200:]}); "
                "name what it changes under `files`, or under `mounts` with `:rw`"
            )
        return
    for word in _PATH.findall(tail):
        is_in_copy = not word.startswith("/") or word.startswith(f"{attempt.root}/files/")
        path = os.path.join(files.cwd, word.removeprefix(f"{attempt.root}/files"))
        lacks = is_in_copy and not os.path.exists(f"{attempt.folder}/files{path}")
        if lacks and "/" in word and files.files.look_up(path).end:
            raise UnavailableError(
                f"{why}, so its copy lacked {os.path.relpath(path, files.cwd)}; "
                "name that under `files`"
            )


def observe(attempt: AttemptFolder, ending: Fields, log: str) -> Observation:
    aliased, records = attempt.with_aliases, _records(attempt.folder)
    first = records.pop(str(ending.get("pid")), None)
    children = list(records.values())
    everyone = [first, *children] if first else children
    if ending["how"] == "exited":
        is_python = (attempt.folder / f"record/{ending['pid']}.python").exists()
        chains = _ended_by(first, children, log, ending["status"], is_python=is_python)
    else:
        chains = _failed_before_stop(first, children, log, survived=ending["how"] == "survived")

    def raised(link: Fields) -> Raised:
        texts = {key: aliased(link[key]) for key in ("message", "test") if link.get(key)}
        return Raised.model_validate({**link, **texts})

    exceptions = [tuple(map(raised, chain)) for chain in chains]
    said = " ".join(link.message for chain in exceptions for link in chain)
    # A suite that a test started is that test's own business.
    suites = [x for x in everyone if x["runs_tests"] and not x["is_in_a_test"]]
    journals = [x["journal"] for x in suites if not _was_handled(x, ending)]
    hidden = (
        chain[0]
        for chain in _deaths(first, children, log)
        if chain not in chains and not chain[0]["types"][0].endswith(_STOPPED)
    )
    device = device_of(everyone)
    return Observation.model_validate(
        {
            **ending,
            "exceptions": exceptions,
            "hidden": list(map(raised, islice(hidden, _MAX_HIDDEN))),
            "had_network": (attempt.folder / HAD_NETWORK).exists(),
            "device": None if device == "cpu" and _is_startup_error(said) else device,
            "framework": next((name for record in everyone for name in record["devices"]), None),
            "libraries": sorted({aliased(path) for r in everyone for path in r["libraries"]}),
            **(observed_tests(journals, aliased) if journals else {}),
            "temporary": [name for r in everyone for name in r["temporary"] if name in said],
            "log": excerpt(aliased(log)),
        }
    )


def device_of(records: Sequence[Fields]) -> str | None:
    """Return the attempt's device. One process's fallback to the CPU taints all of it.

    Where no framework says anything, a CUDA context counts as the GPU.
    """
    answers = {device for record in records for device in record["devices"].values()}
    if "cpu" in answers or answers == {"chosen cpu"}:
        return "cpu"
    return "gpu" if "gpu" in answers or any(r["has_cuda_context"] for r in records) else None


def _is_startup_error(message: str) -> bool:
    """Tell whether the GPU failed to start. The CPU has started by then, but is not used."""
    patterns = filter(None, (each.startup_error for each in FRAMEWORKS.values()))
    return any(re.search(pattern, message) for pattern in patterns)


def _records(folder: Path) -> dict[str, Fields]:
    """Return the probes' records by process id, the last written first."""
    paths = sorted(folder.glob("record*/*.txt"), key=lambda path: -path.stat().st_mtime_ns)
    return {path.stem: _record(path) for path in paths}


def _record(path: Path) -> Fields:
    journal = path.with_suffix(".tests")
    files = [path, journal] if journal.exists() else [path]
    return {
        **read_literal(path.read_text()),
        "saved": max(file.stat().st_mtime for file in files),
        "journal": SuiteJournal(journal.read_text() if journal in files else ""),
    }


def _deaths(first: Fields | None, children: Sequence[Fields], log: str) -> Iterator[Chain]:
    """Yield what child processes died of, but for those that a test suite started."""
    suites = [x for x in (first, *children) if x and x["runs_tests"]]
    for child in reversed(children):
        if any(x is not child and x["started"] <= child["started"] <= x["saved"] for x in suites):
            continue
        if not child["runs_tests"] or child["journal"].failed:
            yield from child["exceptions"][:1]
    if not suites:
        yield from _printed_crashes(_PROCESS_CRASH, log)
        # Python raises nothing where it cannot find what it is to run.
        for module, file in NEVER_STARTED.findall(log):
            kind = "builtins.ModuleNotFoundError" if module else "builtins.FileNotFoundError"
            message = f"No module named '{module}'" if module else f"No such file: '{file}'"
            yield [{"types": [kind], "message": message}]


def _was_handled(record: Fields, ending: Fields) -> bool:
    """Tell whether a suite failed under a Python parent that went on to succeed."""
    succeeded = ending["how"] == "exited" and ending["status"] == 0
    return bool(succeeded and record["is_nested"] and record["journal"].failed)


def _ended_by(
    first: Fields | None, children: Sequence[Fields], log: str, status: int, *, is_python: bool
) -> list[Chain]:
    """Return the exceptions that ended a program: its own, or a child's that it only passed on."""
    if first and first["exceptions"]:
        return _with_relayed(first, children)
    if status <= 0:
        return []
    if tested := [x for child in children if child["runs_tests"] for x in child["exceptions"]]:
        return tested
    failed = [child for child in children if child["exceptions"]]
    # A Python parent that prints more has a failure of its own; `make` always adds a line or two.
    lines = strip_terminal_codes(log[-_TAIL:]).strip().splitlines()
    end = " ".join(" ".join(lines[-4:]).split())
    endings = (end, _SUGGESTION.sub("", end))
    for child in failed:
        words = " ".join(child["exceptions"][0][0]["last_words"].split())
        is_last = any(x.endswith(words) for x in endings) if is_python else words in end or not end
        if is_last:
            return _with_relayed(child, children)
    printed = _printed_at_the_end(excerpt(log))
    handled = {child["exceptions"][0][0]["types"][0].rpartition(".")[2] for child in failed}
    return [chain for chain in printed if chain[0]["types"][0] not in handled]


def _with_relayed(parent: Fields, others: Sequence[Fields]) -> list[Chain]:
    """Return a process's exceptions, after those of a child whose failure it only passed on."""
    own, rest = parent["exceptions"], [each for each in others if each is not parent]
    # An earlier child's failure was handled.
    last = [x for x in rest if x["exceptions"] and x["started"] >= parent["spawned"]]
    if last and own[0][0]["types"][0] in _RELAYS:
        return [*_with_relayed(last[0], rest), *own]
    return list(own)


def _failed_before_stop(
    first: Fields | None, children: Sequence[Fields], log: str, *, survived: bool
) -> list[Chain]:
    """Return what had failed when a program was stopped, and may be why it never ended."""
    chains: list[Chain] = []
    text = " ".join(strip_terminal_codes(log).split())
    for record in filter(None, (first, *children)):
        if record["runs_tests"]:
            chains += record["exceptions"] if survived else []
        else:
            # A child whose traceback nobody saw had it captured, and so was handled.
            chains += [
                chain
                for chain in record["exceptions"]
                if record is first or " ".join(chain[0]["last_words"].split()) in text
            ]
    return [*chains, *_printed_crashes(_WORKER_CRASH, log)]


def _printed_crashes(heading: re.Pattern[str], log: str) -> Iterator[Chain]:
    """Yield the exceptions of workers, which multiprocessing and threading print themselves."""
    for crash in islice(heading.finditer(log), 10):
        own = re.split(r"\n(?=Traceback|Process \S+:)", log[crash.end() :][:_TAIL])[0]
        if failure := find_exception(own):
            yield [{"types": [failure.type], "message": failure.message}]


def _printed_at_the_end(log: str) -> list[Chain]:
    """Read an exception that the probe missed, since it was only printed, as Hydra does."""
    failure = find_exception(log)
    last_lines = "\n".join(log.strip().splitlines()[-4:])
    if failure and (failure.message.strip().splitlines() or [failure.type])[-1][-40:] in last_lines:
        return [[{"types": [failure.type], "message": failure.message}]]
    return []
