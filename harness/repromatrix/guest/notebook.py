"""Run a notebook's code cells in order, in this process, and stop at the first that fails."""

from __future__ import annotations

import json
import os
import re
import sys
from importlib import import_module
from subprocess import CalledProcessError
from typing import Any

# The lock decides what is installed; `!pip` would reach for the host's Python.
INSTALLS = re.compile(
    r"^(\s*)(?:[!%]\s*(?:(?:python3?|\{sys\.executable\}) -m |uv )?(?:pip3?|conda|mamba|apt\S*)"
    r"|pip install) (?:.*\\\n)*.*$",
    re.M,
)
RUNS_PYTHON = re.compile(r"^\s*!.*\b(?:python3?|pytest)\b", re.M)


def code_cells(path: str) -> list[tuple[int, str]]:
    with open(path, encoding="utf-8-sig") as file:
        cells = enumerate(json.load(file)["cells"], start=1)
    return [(n, "".join(cell["source"])) for n, cell in cells if cell["cell_type"] == "code"]


def make_shell(errors: list[Any]) -> Any:
    """Return a shell that keeps errors in place of showing them, as `%run` and `%%capture` do."""
    shell = import_module("IPython.core.interactiveshell").InteractiveShell.instance()
    shell.enable_gui = lambda gui=None: None
    shell.showtraceback = shell.showsyntaxerror = lambda *args, **_: errors.append(
        sys.exc_info()[1]
    )
    return shell


def main() -> None:
    sys.argv.pop(0)
    sys.path[0] = os.getcwd()
    errors: list[Any] = []
    shell = make_shell(errors)
    for number, source in code_cells(sys.argv[0]):
        code, skipped = INSTALLS.subn(r"\1pass", source)
        print(f"--- cell {number}" + (" (its install commands are left out)" if skipped else ""))
        result = shell.run_cell(code)
        error = result.error_before_exec or result.error_in_exec or next(iter(errors), None)
        # Jupyter lets any `!` line fail. `!nvidia-smi` may, but `!python train.py` is the program.
        status = shell.user_ns.pop("_exit_code", 0)
        if error is None and status and RUNS_PYTHON.search(code):
            error = CalledProcessError(status, "!python")
        if error is not None:
            error.repromatrix_cell = f"cell {number}"
            raise error


if __name__ == "__main__":
    main()
