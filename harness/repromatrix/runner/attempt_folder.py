"""An attempt's own folder: what the program is given, and what is read from it afterwards."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from repromatrix.backends.protocol import CellView
from repromatrix.diagnosis.tracebacks import find_exception
from repromatrix.errors import HostError
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.guest import GUEST
from repromatrix.inputs.snapshot import Inputs
from repromatrix.observation import Observation, Raised
from repromatrix.study.job import Program
from repromatrix.system.textfile import write_atomically

_GUEST_FILES = ("probe.py", "supervisor.py", "notebook.py")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
_HEAD, _TAIL = 4_000, 16_000
_RELAYS = ("subprocess.CalledProcessError",)


class AttemptFolder:
    def __init__(self, folder: Path, program: Program, inputs: Inputs, seed: int) -> None:
        self.folder = folder
        self.program = program
        self.aliases = {str(folder): "<attempt>"}
        """Paths that differ from run to run, and what to call them in results."""
        self._inputs = inputs
        self._seed = seed

    def fill(self) -> None:
        folder, inputs = self.folder, self._inputs
        for name in ("home", "tmp", "record", "guest/frameworks", "guest/hook"):
            (folder / name).mkdir(parents=True)
        for name in _GUEST_FILES:
            shutil.copyfile(GUEST / name, folder / "guest" / name)
        for name in ("sitecustomize.py", "probe.pth"):
            shutil.copyfile(GUEST / name, folder / "guest/hook" / name)
        for name, framework in FRAMEWORKS.items():
            shutil.copyfile(framework.guest, folder / f"guest/frameworks/{name}.py")
        # A lone script also finds its files in the working folder, as it does when run by hand.
        parts = {
            "repro": inputs.script,
            "work": inputs.work or inputs.script,
            "source": inputs.source,
        }
        for name, part in parts.items():
            if part:
                shutil.copytree(part.path, folder / name, symlinks=True)

    def prepare(self, view: CellView) -> tuple[list[str], dict[str, str]]:
        """Write the supervisor's order, and return its command and its variables."""
        program, variables = self.program, self._variables(view)
        order = {
            "argv": self._argv(view),
            "prefix": view.prefix,
            "python": view.python,
            # An image has variables of its own, which only the supervisor can take away.
            "unset": sorted(program.unset - variables.keys()),
            "timeout": program.time_limit,
            "survive": program.pass_after if isinstance(program.pass_after, float) else None,
            "await": program.pass_after if isinstance(program.pass_after, str) else None,
            "memory": view.memory,
        }
        write_atomically(self.folder / "order.json", json.dumps(order))
        supervisor = f"{view.root}/guest/supervisor.py"
        return [view.python, "-I", "-S", "-B", supervisor, view.root], variables

    def with_aliases(self, text: str) -> str:
        """Replace the paths that differ from run to run."""
        for path, alias in self.aliases.items():
            text = text.replace(path, alias)
            if "│" in text:  # rich breaks a long path wherever its box ends
                text = re.sub("(?: │\n│ )?".join(map(re.escape, path)), alias, text)
        return text

    def _argv(self, view: CellView) -> list[str]:
        name = self._inputs.script_name
        if name is None:
            return [*self.program.command, *self.program.args]
        runner = [f"{view.root}/guest/notebook.py"] if name.endswith(".ipynb") else []
        script = f"{view.root}/{'repro' if self._inputs.script else 'work'}/{name}"
        return [view.python, *runner, script, *self.program.args]

    def _variables(self, view: CellView) -> dict[str, str]:
        """Return all that the program gets. Nothing of the host's comes unasked."""
        program, root = self.program, view.root
        defaults = {
            "HOME": f"{root}/home",
            # A socket's path, as multiprocessing makes them here, may not pass 107 bytes.
            "TMPDIR": f"{root}/tmp" if len(root) < 70 else "/tmp",
            "USER": "repromatrix",
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "PYTHONFAULTHANDLER": "1",
            "MPLBACKEND": "Agg",
            **{k: os.environ[k] for k in _PROXIES if program.network and k in os.environ},
            **view.variables,
        }
        variables = {
            **{name: value for name, value in defaults.items() if name not in program.unset},
            **program_variables(program, self._seed),
            **program.passed,
            "REPROMATRIX_WILL_STOP": "1" if program.pass_after else "",
            "REPROMATRIX_ATTEMPT": root,
            "REPROMATRIX_PROBE": f"{root}/guest/probe.py",
        }
        _prepend(variables, "PYTEST_PLUGINS", "_repromatrix_probe", ",")
        if source := self._inputs.source:
            has_src = any(name.startswith("src/") for name in source.files)
            folders = f"{root}/source" + f":{root}/source/src" * has_src
            _prepend(variables, "PYTHONPATH", folders, ":")
        if view.probe_on_path:
            _prepend(variables, "PYTHONPATH", f"{root}/guest/hook", ":")
        return variables


def program_variables(program: Program, seed: int) -> dict[str, str]:
    """Return the variables that the program needs wherever it runs, even without repromatrix."""
    defaults = {
        "REPROMATRIX_DEVICE": "gpu" if program.wants_gpu else "cpu",
        "REPROMATRIX_SEED": str(seed),
        "PYTHONHASHSEED": str(seed),
        **({} if program.wants_gpu else {"CUDA_VISIBLE_DEVICES": ""}),
    }
    variables = {name: value for name, value in defaults.items() if name not in program.unset}
    variables |= program.variables
    if program.devices > 1 and not program.wants_gpu:
        for framework in FRAMEWORKS.values():
            for name, flag in framework.simulate_devices(program.devices).items():
                _prepend(variables, name, flag, " ")
    return variables


def _prepend(variables: dict[str, str], name: str, value: str, separator: str) -> None:
    variables[name] = separator.join(filter(None, (value, variables.get(name))))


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
