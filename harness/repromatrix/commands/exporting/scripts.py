"""Write the scripts that install an export and start its program, and the end of its recipe."""

import shlex
from itertools import count
from pathlib import Path

from repromatrix.backends.protocol import DEFINITION, BuildSpec
from repromatrix.inputs.snapshot import Inputs
from repromatrix.resolve.lock import hash_flags
from repromatrix.resolve.target import minor_of
from repromatrix.runner.attempt_folder import program_variables
from repromatrix.secrets.addresses import CREDENTIALS, HIDDEN
from repromatrix.secrets.door import door, hide
from repromatrix.secrets.names import is_secret_name
from repromatrix.secrets.shell import shell_word
from repromatrix.study.job import Program

NOTEBOOK_RUNNER = "run_notebook.py"
_LOGIN = "\0"
# uv stops at the shim of a version that is not active. It may itself be a shim, hence its path.
_MAKE_VENV = """\
# Look for Python on the PATH but for its shims, and then among pyenv's versions.
uv=$(command -v uv)
places=$(printf '%s\\n' "$PATH" | tr : '\\n' | grep -v '/shims/*$' | tr '\\n' :)
places=$places$(printf '%s:' "${{PYENV_ROOT:-${{HOME:-}}/.pyenv}}"/versions/{minor}*/bin)
PATH=${{places%:}} "$uv" venv --no-project --allow-existing --python {python} .venv"""
_IN_THE_DEFINITION = """
%files
{copies}
%runscript
    # The image is read-only, so the program runs in a copy.
    copy=$(mktemp -d) && cp -R /work/. "$copy" && exec sh "$copy/start.sh"
"""


def start_script(program: Program, inputs: Inputs, work: Path) -> tuple[str, list[str]]:
    """Return the script, and the variables that the reader must set."""
    name, argv, up = inputs.script_name, list(program.command), "../" * (len(work.parts) + 1)
    if name:
        runner = [up + NOTEBOOK_RUNNER] if name.endswith(".ipynb") else []
        script = f"{up}repro/{name}" if inputs.script and inputs.work else f"./{name}"
        argv = ["python", *runner, script]
    numbers, secrets = count(1), []

    def quoted(word: str) -> str:
        """Quote a word, with a variable for the reader to set in the place of each secret."""
        parts = word.replace(_LOGIN, f"{HIDDEN}@").split(HIDDEN)
        names = [f"SECRET_{next(numbers)}" for _ in parts[1:]]
        secrets.extend(names)
        return shell_word(parts, names, "set it yourself")

    lines = ["#!/bin/sh", "# Start the program, in an environment that is already active."]
    lines += ["set -eu", 'cd "$(dirname "$0")/work"']
    if work.parts:
        lines.append(f"cd {shlex.quote(f'./{work}')}")
    lines += [f"unset {variable}" for variable in sorted(program.unset)]
    for variable, value in program_variables(program, 0).items():
        if is_secret_name(variable):
            secrets.append(variable)
            lines.append(f': "${{{variable}:?is a secret, so set it yourself}}"')
        else:
            lines.append(f"export {variable}={quoted(hide(_marking_logins(value)))}")
    if inputs.source:
        lines.append(f'export PYTHONPATH="$PWD/{up}source:$PWD/{up}source/src"')
    words = [_marking_logins(word) for word in (*argv, *program.args)]
    command = " ".join(map(quoted, door().document(words)))
    return "\n".join([*lines, f"exec {command}", ""]), secrets


def _marking_logins(text: str) -> str:
    """Mark where each address had a login, of which the door would leave no trace."""
    return CREDENTIALS.sub(lambda found: f"://{_LOGIN}" if found["login"] else found[0], text)


def run_script(build: BuildSpec) -> str:
    lock = build.lock
    make = _MAKE_VENV.format(python=lock.python, minor=minor_of(lock.python))
    if lock.conda:
        specs = " \\\n  ".join(shlex.quote(f"{p.name}={p.version}={p.build}") for p in lock.conda)
        make = f"micromamba create --yes --no-deps --prefix ./.venv -c conda-forge \\\n  {specs}"
    install = "uv pip install --no-config --python .venv/bin/python --no-deps"
    steps = [([*hash_flags(lock.packages), "-r", "requirements.txt"], lock.install_flags())]
    if build.project:
        steps.append((["./project"], lock.project_flags()))
    return "\n".join(
        [
            "#!/bin/sh",
            "# Install the locked packages in ./.venv, and start the program.",
            "set -eu",
            'cd "$(dirname "$0")"',
            "command -v uv >/dev/null || { echo 'This needs uv: pip install uv' >&2; exit 127; }",
            "unset PYTHONPATH LD_LIBRARY_PATH",
            make,
            *(
                " ||\n  ".join(f"{install} {shlex.join([*step, *flags])}" for flags in tries)
                for step, tries in steps
            ),
            'PATH="$PWD/.venv/bin:$PATH" exec sh start.sh',
            "",
        ]
    )


def starting_the_program(recipe: str, text: str, scripts: list[str], folders: list[str]) -> str:
    """Extend a recipe that builds an environment, so that its image runs the program."""
    if recipe == DEFINITION:
        copies = "".join(f"    {name} /work/{name}\n" for name in (*scripts, *folders))
        return text + _IN_THE_DEFINITION.format(copies=copies)
    copies = "".join(f"COPY {name} /work/{name}\n" for name in folders)
    ending = f'\nCOPY {" ".join(scripts)} /work/\n{copies}CMD ["sh", "/work/start.sh"]\n'
    return text.removesuffix('CMD ["python"]\n') + ending
