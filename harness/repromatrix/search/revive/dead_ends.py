"""Tell the failures that no other environment would mend, and what is left for the user to do."""

import os
import re
import shlex
from itertools import product
from pathlib import Path

from repromatrix.diagnosis.distributions import holder_among
from repromatrix.problems import NeedsGpu
from repromatrix.results import Outcome
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.search.revive.tried import Tried
from repromatrix.secrets.door import hide
from repromatrix.text import listed, one_line, plain

_NO_GPU = re.compile(
    r"no (?:cuda[- ]capable |nvidia |visible )?(?:gpus?|device is detected|driver)\b"
    r"|no cuda gpus|not compiled with cuda|cuda (?:is )?(?:not |un)available"
    r"|unknown backend:? '?(?:gpu|cuda|tpu)|(?:needs?|requires?) (?:a |an )?(?:gpu|cuda)"
    r"|gpu (?:is )?(?:required|not found|not available)|libcuda\.so|on a cuda device but"
    r"|backend '(?:gpu|cuda|tpu)'",
    re.IGNORECASE,
)
_NO_NETWORK = re.compile(
    r"URLError|HTTPError|ConnectionError|ProxyError|gaierror|name resolution"
    r"|Network is unreachable|URL fetch failure|urlopen error"
)
_NO_FILE = re.compile(
    r"No such file or directory|does not exist|[Dd]ataset not found|Unable to open file"
    r"|^\S+ not found\.$"
)
_USAGE = re.compile(r"^usage: |arguments are required|FATAL Flags parsing error", re.I | re.M)
_PYTHON_2 = re.compile(r"Missing parentheses in call to|multiple exception types must be")
_OWN_BUGS = ("NameError", "UnboundLocalError", "ZeroDivisionError", "IndentationError", "TabError")
_NOT_FROM_THE_INDEX = (
    "A namesake on the index may be a stranger's, so give its address or its name with --with."
)
_NOISE = re.compile(r"warn|error|^\s|^[IWE]\d{4}|^--- cell", re.IGNORECASE)


def what_is_left(failed: Tried) -> str | None:
    """Return what the user must do, if the failure is not one of versions."""
    result, evidence = failed.result, failed.candidate.evidence
    if result.outcome is Outcome.TIMEOUT:
        return None if awaited_line(failed) else after_timeout(failed)
    if result.outcome is Outcome.FLAKY:
        return "The program fails only at times. Make it steady, or drop --repeat."
    if isinstance(result.problem, NeedsGpu):
        return "Rerun on a host whose GPU suits it, or without --cuda."
    if result.error is None:
        return None
    kind, message = result.error.type, result.error.message
    is_own = failed.is_in_own_code
    if kind not in ("AttributeError", "TypeError") and _NO_GPU.search(message):
        return "It needs a GPU. Rerun with --cuda 12 on a host that has one."
    if failed.missing or failed.packages_for_program:
        return None
    if kind == "FileNotFoundError" and (program := failed.absent_program):
        return f"It needs the program {program}. Install it, or give its package with --with."
    if _NO_NETWORK.search(f"{kind} {message}"):
        if evidence.given.repro.spec.network:
            return "It cannot download what it needs. Check the address, or fetch that by hand."
        return "It downloads something. Fetch that by hand, or rerun with --network."
    if (kind == "FileNotFoundError" or _NO_FILE.search(message)) and not re.search(
        r"site-packages|\.so\b", message
    ):
        return _after_missing_file(message, evidence)
    if kind == "ExitStatus" and _USAGE.search(failed.log[-4000:]):
        return "The program refused its arguments. Mend the command, and rerun."
    if kind == "EOFError" and is_own:
        return "The program waits for input, and gets none. Give it its answers another way."
    if kind == "KeyError" and any(x.id == "variable-unset" for x in result.diagnosis):
        return f"It needs the variable {message}. Set it with --env, and rerun."
    if kind == "SyntaxError" and _PYTHON_2.search(message) and is_own:
        return "The code is for Python 2, and repromatrix runs 3.7 and later. Port it first."
    if kind in _OWN_BUGS and is_own and not (kind == "NameError" and evidence.imports.has_star):
        return own_bug(failed)
    return None


def own_bug(failed: Tried) -> str:
    frame = failed.result.error and failed.result.error.frame
    place = f" at {frame}" if frame else ""
    return f"This looks like the program's own bug{place}, which no version mends. Mend it there."


def no_distribution(module: str, evidence: RepositoryEvidence) -> str:
    if name := holder_among(module, evidence.left_out):
        return f"It needs {name}: {evidence.left_out[name]}. {_NOT_FROM_THE_INDEX}"
    if name := holder_among(module, evidence.not_from_index):
        return f"It needs {name}, which the repository takes from elsewhere. {_NOT_FROM_THE_INDEX}"
    if evidence.left_out:
        names = listed(list(evidence.left_out))
        return f"It needs the module {module}, which may be in {names}. {_NOT_FROM_THE_INDEX}"
    return (
        f"No distribution of the repository's time is known to hold the module {module}. "
        "Name one with --with, which takes a git URL too."
    )


def _after_missing_file(message: str, evidence: RepositoryEvidence) -> str:
    spec = evidence.given.repro.spec
    words = (spec.script or "", *spec.command, *spec.args)
    scripts = (Path(word) for word in words if word.endswith((".py", ".ipynb")))
    for script, wanted in product(scripts, re.findall(r"'([^'/][^']*)'", message)):
        if script.parent.name and os.path.exists(evidence.folder / script.parent / wanted):
            return f"It looks for {wanted} beside its script. Rerun from {script.parent}."
    return "It needs a file that is not there, such as a data set. Put that in place, and rerun."


def awaited_line(failed: Tried) -> str | None:
    """Return the line that a timeout waited for. Versions decide what gets logged, at times."""
    awaited = failed.job.repro.spec.pass_after
    is_timeout = failed.result.outcome is Outcome.TIMEOUT
    return awaited if is_timeout and isinstance(awaited, str) else None


def last_output(failed: Tried) -> str:
    lines = [x.strip() for x in plain(hide(failed.log[-20000:])).splitlines() if x.strip()]
    return f"Its last output was: {one_line(lines[-1], 160)}" if lines else "It printed nothing."


def after_timeout(failed: Tried) -> str:
    if awaited := awaited_line(failed):
        advice = f"It had not printed {awaited!r} by then. Check that text, or raise --timeout."
        return f"{advice} {last_output(failed)}"
    lines = [x for x in plain(failed.log).splitlines() if x.strip() and not _NOISE.search(x)]
    # The words of a progress line, up to its first number.
    words = re.search(r"[A-Za-z][A-Za-z _]{2,40}", lines[-1]) if lines else None
    sign = shlex.quote(words[0].strip()) if words else "60s"
    return (
        f"It had not failed by then. If it trains without end, rerun with --pass-after {sign}; "
        "if it is only slow, raise --timeout."
    )
