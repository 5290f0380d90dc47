"""Have a guest program answer questions in a job's environment, with no attempt of the repro."""

import json
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from repromatrix.guest import GUEST
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.runner.plan import Plan
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.trial import Trial
from repromatrix.study.axes import ARGUMENT_KIND, kind_of
from repromatrix.study.job import Job, Overlay

_ANSWERS = "repromatrix-answers.json"
_SECONDS_EACH, _SECONDS_IN_ALL = 180, 1200.0
_LONGEST_WORD = 100_000
# The program travels in the command, since one more file would have the project installed anew.
# The working folder leaves the import path first: it holds the user's own modules.
_START = (
    "import sys; sys.path[:] = filter(None, sys.path); import zlib; "
    "exec(zlib.decompress(bytes.fromhex(''.join(sys.argv[1:]))))"
)


def ask(
    program: Path,
    groups: list[list[str]],
    job: Job,
    plan: Callable[[Job], Plan],
    experiment: Experiment,
    source: Snapshot | None = None,
) -> dict[str, Any]:
    """Return the answers by question. `guest/questions.py` gives each group a process."""
    text = program.read_text()
    request = {"source": text, "groups": groups, "seconds": _SECONDS_EACH, "file": _ANSWERS}
    whole = f"{(GUEST / 'questions.py').read_text()}\nmain({request!r})"
    packed = zlib.compress(whole.encode()).hex()
    words = (packed[at : at + _LONGEST_WORD] for at in range(0, len(packed), _LONGEST_WORD))
    trial = Trial("its libraries", plan(_job_for(job, ("python", "-c", _START, *words))), source)
    done = experiment.peek(trial, counts=False)
    if _ANSWERS not in done.files:
        experiment.say(f"  {job.cell} cannot be inspected: {done.result.reason}")
        return {}
    answers: dict[str, Any] = json.loads(done.files[_ANSWERS].read_bytes())
    return answers


def _job_for(job: Job, command: tuple[str, ...]) -> Job:
    """Return a job that installs the very same, and has nothing else of the user's program."""
    spec = job.repro.spec
    keys = {
        "command": command,
        "env": {name: x for name, x in spec.env.items() if name != "PYTHONPATH"},
        "timeout": _SECONDS_IN_ALL,
        "repeat": 1,
        "network": False,
        "bounds": {},
        **dict.fromkeys(("script", "pass_after", "expect")),
        **dict.fromkeys(("args", "mounts", "pass_env"), ()),
    }
    repro = replace(job.repro.with_keys(**keys), script=None, mounts=())
    cell = job.cell.without([x for x in job.cell if kind_of(x) is ARGUMENT_KIND])
    job = replace(job, overlay=Overlay(), recorder=Overlay())
    return replace(job, repro=repro, cell=cell, outputs=(_ANSWERS,))
