"""Say how each trial went, with the marks of the grid, and each error only once."""

from textwrap import shorten

from repromatrix.listener import Listener
from repromatrix.quantities import format_number
from repromatrix.report.marks import mark_of
from repromatrix.results import Outcome, Result, unit_of
from repromatrix.search.core.criteria import signature_of
from repromatrix.search.core.trial import Trial
from repromatrix.secrets.door import hide
from repromatrix.text import plain


class TrialProgress:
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
