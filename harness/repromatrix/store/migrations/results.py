"""Give the results and searches of earlier releases the fields that they lack."""

import re
from itertools import pairwise, takewhile

from repromatrix.results import CheckoutInfo, Failure, ReproInfo, Run, SearchSummary
from repromatrix.store.migrations.problems import result_with_problem

_AXIS_VALUE = r'([^\s=]+)=(?:"((?:[^"]|"")*)"|([^\s"]+))'
_HELD = re.compile(rf"(?:\. This is a range, .*)?\. Held at ((?:{_AXIS_VALUE} ?)+)\.$")
_TURN = re.compile(r"; (?:takes its present form|the failure sought is last seen) at \S+ (\S+): ")
_ERROR = re.compile(r"([\w.]+)(?:: (.*))?")


def upgrade_run(run: Run) -> Run:
    repros = dict(run.repros)
    for result in run.results:
        # The first release named a source only in the command that runs a result again.
        flags = takewhile("--".__ne__, result.rerun)
        names = [value.partition("=")[0] for flag, value in pairwise(flags) if flag == "--source"]
        if names and not (info := repros.get(result.repro, ReproInfo())).checkouts:
            checkouts = [CheckoutInfo(name=name, role="source") for name in names]
            repros[result.repro] = info.model_copy(update={"checkouts": checkouts})
    searches = list(map(upgrade_search, run.searches))
    results = [result_with_problem(result, run) for result in run.results]
    return run.model_copy(update={"repros": repros, "results": results, "searches": searches})


def upgrade_search(search: SearchSummary) -> SearchSummary:
    """Read from a search's sentence what the first release had no field for."""
    held = None if search.kind else _HELD.search(search.summary)
    # A commit can read as a version, but has no dot.
    is_of_releases = "." in (search.first_bad or "")
    if not (held and is_of_releases and search.summary.startswith(("Passes at", "Fixed in"))):
        return search
    answer, values = search.summary[: held.start()], re.findall(_AXIS_VALUE, held[1])
    turn = _TURN.search(answer)
    error = _ERROR.fullmatch(answer[turn.end() :] if turn else answer.partition(" with ")[2])
    fields = {
        "kind": "releases",
        "cell": {axis: bare or quoted.replace('""', '"') for axis, quoted, bare in values},
        "signature_from": turn and turn[1],
        "error": error and Failure(type=error[1], message=error[2] or ""),
        "exact": search.exact and "`bisect --yanked`" not in search.summary,
    }
    return search.model_copy(update=fields)
