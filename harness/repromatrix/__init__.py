"""Run a program across Python, jax and CUDA versions, and find where it breaks.

The names in `__all__` are the Python API. Everything else in this package is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from repromatrix.api import bisect, blame, diff, diverge, floors, port, reduce, revive, run
    from repromatrix.errors import HostError, InputError, RepromatrixError
    from repromatrix.listener import Listener
    from repromatrix.report.compare import Diff
    from repromatrix.report.document import load_run
    from repromatrix.results import Outcome, Result, Run
    from repromatrix.search.bisect.answer import Bisection
    from repromatrix.search.blame.answer import Blame
    from repromatrix.search.diverge.answer import Divergence
    from repromatrix.search.floors.answer import Floors
    from repromatrix.search.port.answer import Port
    from repromatrix.search.reduce.answer import Reduction
    from repromatrix.search.revive.answer import Revival

__all__ = [
    "Bisection",
    "Blame",
    "Diff",
    "Divergence",
    "Floors",
    "HostError",
    "InputError",
    "Listener",
    "Outcome",
    "Port",
    "Reduction",
    "RepromatrixError",
    "Result",
    "Revival",
    "Run",
    "bisect",
    "blame",
    "diff",
    "diverge",
    "floors",
    "load_run",
    "port",
    "reduce",
    "revive",
    "run",
]

_HOMES = ("errors", "results", "listener", "report.document", "api")


def __getattr__(name: str) -> object:
    # On demand, so that a command or a cluster job imports only what it uses.
    if name in __all__:
        for home in _HOMES:
            if found := getattr(import_module(f"{__name__}.{home}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
