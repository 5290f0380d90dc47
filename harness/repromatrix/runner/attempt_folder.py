"""An attempt's own folder: the files, the command and the variables that the program gets."""

import json
import os
import re
import shutil
from pathlib import Path

from repromatrix.backends.protocol import CellView
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.guest import GUEST
from repromatrix.inputs.snapshot import Inputs
from repromatrix.study.job import Program
from repromatrix.system.textfile import write_atomically

_GUEST_FILES = ("probe.py", "supervisor.py", "notebook.py")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")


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
