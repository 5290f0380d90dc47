"""What a real bash offers at Tab, through the script that repromatrix gives it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from repromatrix.cli import COMMANDS

PRESS_TAB = """
eval "$(repromatrix --show-completion)"
COMP_WORDS=(repromatrix "$@") COMP_CWORD=$#
_repromatrix_completion repromatrix
echo "${COMPREPLY[@]}"
"""


def complete(line, **variables):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    argv = ["bash", "-c", PRESS_TAB, "bash", *line.split(" ")]
    env = os.environ | variables | {"PATH": path}
    return subprocess.run(argv, env=env, capture_output=True, text=True, check=True)


def test_the_commands_are_offered_and_none_is_imported():
    done = complete("", PYTHONVERBOSE="1")
    assert done.stdout.split() == list(COMMANDS)
    imported = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert "repromatrix.cli" in imported
    assert not imported & {f"repromatrix.commands.{name}" for name in COMMANDS}


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("run bug.py --python 3.11 --ba", "--baseline --backend"),
        ("floors --backend ", "auto docker apptainer venv"),
        ("run --fail-on f", "fail flaky"),
        ("plan --format g", "github"),
        ("schema fl", "floors"),
        ("--version bi", "bisect"),
        ("report res", ""),  # with no offer, bash completes a file's name
    ],
)
def test_a_line_is_completed(line, offered):
    done = complete(line)
    assert (done.stdout.strip(), done.stderr) == (offered, "")
