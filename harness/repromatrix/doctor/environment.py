"""An existing environment: do its packages agree, and does its jax use the GPU?"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from repromatrix.cuda.gpus import Gpu
from repromatrix.diagnosis.catalogue import diagnose
from repromatrix.diagnosis.check import Check
from repromatrix.diagnosis.tracebacks import find_exception
from repromatrix.errors import InputError
from repromatrix.frameworks.jax.checks import check_mixes
from repromatrix.package_lists import parse_package_list
from repromatrix.runner.attempt import GUEST


def check_environment(python: str, gpus: Sequence[Gpu]) -> Iterator[Check]:
    seen, log = _ask(python)
    frozen = "".join(f"{name}=={version}\n" for name, version in seen["packages"].items())
    if "jax" not in seen["packages"]:
        yield Check(
            "jax", "problem", f"{python} has no jax", "install jax, or 'jax[cuda12]' for a GPU"
        )
        return
    yield from check_mixes(parse_package_list(frozen, python))
    failure = find_exception(log)
    cause = diagnose(failure, log)[0]
    is_known = cause.id != "unknown"
    if "platform" not in seen:
        what = (
            f"{failure.type}: {failure.message.strip().partition(chr(10))[0]}"
            if failure
            else "it crashed or hung"
        )
        fix = (
            f"{cause.cause} {cause.remedy}"
            if is_known
            else "mend the packages above, or reinstall jax"
        )
        yield Check("jax", "problem", f"a small computation fails ({what})", fix)
    elif seen["platform"] != "cpu":
        yield Check("jax", "ok", f"it computes on the {seen['kind']}")
    elif gpus:
        fix = f"{cause.cause} {cause.remedy}" if is_known else "install 'jax[cuda12]' there"
        yield Check("jax", "problem", f"it computes on the CPU, beside the {gpus[0].name}", fix)
    else:
        yield Check("jax", "ok", "it computes on the CPU; this host shows no GPU")


def _ask(python: str) -> tuple[dict[str, Any], str]:
    program = shutil.which(str(Path(python, "bin/python")) if os.path.isdir(python) else python)
    if program is None:
        raise InputError(
            f"--python: there is no program {python}. Give a path such as .venv/bin/python."
        )
    # The user's own variables stay, since they are often the trouble.
    env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "PYTHONFAULTHANDLER": "1"} | os.environ
    source = (GUEST / "describe_environment.py").read_bytes()
    try:
        done = subprocess.run(
            [program, "-"], input=source, env=env, capture_output=True, timeout=180
        )
        out, err = done.stdout, done.stderr
    except subprocess.TimeoutExpired as hung:
        out, err = hung.stdout or b"", hung.stderr or b""
    seen: dict[str, Any] = {}
    for line in out.decode(errors="replace").splitlines():
        if line.startswith("repromatrix: "):
            seen |= json.loads(line.partition(" ")[2])
    if "packages" not in seen:
        raise InputError(
            f"--python: {python} is not a working Python 3.7 or later. Check the path."
        )
    return seen, err.decode(errors="replace")
