"""Say how a search is going: how each trial went, and what is taking the time."""

import threading
import time
from textwrap import shorten

from repromatrix.listener import Listener
from repromatrix.quantities import format_number
from repromatrix.report.marks import mark_of
from repromatrix.results import Outcome, Result, unit_of
from repromatrix.search.core.criteria import signature_of
from repromatrix.search.core.trial import Trial
from repromatrix.secrets.door import hide
from repromatrix.text import plain

_SLOW_SECONDS = 10
_STAGES = {
    "locking": "resolving packages",
    "installing": "installing packages",
    "running": "running the program",
}


class StageTimer(Listener):
    """Passes a search's events on, times their stages, and names a slow lock or install."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._took: list[tuple[str, float]] = []
        # By thread, since trials that run side by side may have the same job.
        self._under_way: dict[int, tuple[str, float, threading.Timer]] = {}

    def longest_stage(self, at_least: float) -> str | None:
        """Return the stage that took the most time, in words, if it took that many seconds."""
        totals = {x: sum(took for doing, took in self._took if doing == x) for x in _STAGES}
        longest = max(totals, key=totals.__getitem__)
        return _STAGES[longest] if totals[longest] >= at_least else None

    def say(self, message: str) -> None:
        self._listener.say(message)

    def build_output(self, job: str, text: str) -> None:
        self._listener.build_output(job, text)

    def stage(self, job: str, doing: str) -> None:
        self._end_stage()
        message = f"still {_STAGES.get(doing, doing)} for {job}"
        reminder = threading.Timer(_SLOW_SECONDS, self.say, [message])
        reminder.daemon = True
        if doing != "running":
            reminder.start()
        self._under_way[threading.get_ident()] = doing, time.monotonic(), reminder
        self._listener.stage(job, doing)

    def finished(self, job: str, result: Result | None) -> None:
        self._end_stage()
        self._listener.finished(job, result)

    def _end_stage(self) -> None:
        if under_way := self._under_way.pop(threading.get_ident(), None):
            doing, since, reminder = under_way
            reminder.cancel()
            self._took.append((doing, time.monotonic() - since))


class TrialProgress:
    """Shows each trial with the marks of the grid, and each error only once."""

    def __init__(self, listener: Listener) -> None:
        self.number: str | None = None
        """The number that is searched, which is shown in place of all the metrics."""
        self._listener = listener
        self._errors: list[object] = []

    def show(self, trial: Trial, result: Result) -> None:
        stored = " (stored)" if result.cached else ""
        if trial.is_stopped and result.outcome.ran:
            self._listener.say(f"· {trial.label}{stored}")
            return
        line = f"{mark_of(result).glyph} {trial.label}: {result.outcome}{stored}"
        if result.outcome is Outcome.PASS:
            self._listener.say(", ".join([line, *self._numbers(result)]))
            return
        error = signature_of(result) if result.outcome.ran else result.reason
        if error in self._errors:
            self._listener.say(f"{line}, error {self._errors.index(error) + 1} again")
            return
        self._errors.append(error)
        # Hidden here, since the cut may fall in the middle of a secret.
        reason = shorten(hide(plain(result.reason)), 300, placeholder=" …")
        self._listener.say(f"{line}, error {len(self._errors)}\n    {reason}")

    def _numbers(self, result: Result) -> list[str]:
        names = [self.number] if self.number else list(result.metrics)[:3]
        return [
            f"{name}={format_number(result.numbers[name], unit_of(name, result.metrics))}"
            for name in names
            if name in result.numbers
        ]
