"""The terminal: documents go to standard output, and progress and messages to standard error."""

import json
import sys
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import mean
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from repromatrix.listener import Listener
from repromatrix.quantities import format_seconds
from repromatrix.report.marks import mark_of
from repromatrix.results import Result
from repromatrix.secrets.door import hide
from repromatrix.text import plain

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
MaxAttempts = Annotated[
    int | None, typer.Option(metavar="N", help="Stop the search after this many new attempts.")
]
TimeBudget = Annotated[
    str | None, typer.Option(metavar="TIME", help="Stop the search after this long, as in 10m.")
]
_WIDTH = 80


def console(*, stderr: bool = False) -> Console:
    # Users' text must never be read as rich markup.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


class Progress(Listener):
    def __init__(self, screen: Console, verbose: bool, *, wraps: bool = False) -> None:
        self._wraps = wraps
        self._screen = screen
        self._verbose = verbose
        self._waiting: dict[str, float | None] = {}
        self._active: dict[str, tuple[str, float]] = {}
        self._took: dict[str, list[float]] = {}
        self._total = self._parallel = 0
        self._departures: set[str] = set()

    def say(self, message: str) -> None:
        text = plain(message)
        if self._wraps:
            text = wrapped(text)
        self._screen.print(text)

    def expect(self, seconds_by_job: dict[str, float | None], parallel: int) -> None:
        self._waiting = dict(seconds_by_job)
        self._total, self._parallel = len(seconds_by_job), parallel

    def stage(self, job: str, doing: str) -> None:
        self._active[job] = (doing, time.monotonic())

    def build_output(self, job: str, text: str) -> None:
        if self._verbose:
            for line in text.splitlines():
                self.say(f"{job} | {line}")

    def finished(self, job: str, result: Result | None) -> None:
        self._active.pop(job, None)
        if result is None:
            return
        for departure in result.departures:
            if departure not in self._departures:
                self._departures.add(departure)
                self.say(f"{job}: not as asked: {departure}")
        if self._total and job not in self._waiting:
            return
        self._waiting.pop(job, None)
        if result.seconds and not result.cached:
            self._took.setdefault(result.repro, []).append(result.seconds)
        count = f"[{self._total - len(self._waiting)}/{self._total}] " if self._total else ""
        took = "stored" if result.cached else result.seconds and format_seconds(result.seconds)
        left = "" if result.cached or self._screen.is_terminal else self._time_left()
        details = "; ".join(filter(None, (took or "", left)))
        checked = f", {mark_of(result).key}" if result.preflight else ""
        self.say(f"{count}{job}: {result.outcome}{checked}" + (details and f" ({details})"))

    def __rich__(self) -> Text:
        now = time.monotonic()
        lines = [
            f"  {doing:<10} {job} ({format_seconds(now - since)})"
            for job, (doing, since) in self._active.copy().items()
        ]
        if self._total:
            done = self._total - len(self._waiting)
            bar = "━" * (30 * done // self._total)
            lines.append(f"{bar:·<30} {done}/{self._total} {self._time_left()}")
        # Hidden here, since a line may be cut in the middle of a secret.
        return Text(hide("\n".join(lines)), no_wrap=True, overflow="ellipsis", style="cyan")

    def _time_left(self) -> str:
        """Estimate from each job's last time, else its repro's in this run, else any job's."""
        means = {repro: mean(times) for repro, times in self._took.copy().items()}
        waiting = self._waiting.copy()
        known = [*means.values(), *filter(None, waiting.values())]
        if not waiting or not known:
            return ""
        usual = sum(known) / len(known)
        work = {job: last or means.get(job.split()[0], usual) for job, last in waiting.items()}
        for job, (doing, since) in self._active.copy().items():
            if doing == "running" and job in work:
                work[job] = max(work[job] - (time.monotonic() - since), 1)
        seconds = max(sum(work.values()) / self._parallel, *work.values())
        return f"about {format_seconds(seconds)} left"


def wrapped(text: str) -> str:
    # Hidden first, since a line may be broken in the middle of a secret.
    wrapper = textwrap.TextWrapper(_WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, hide(text).splitlines()))


@contextmanager
def show_progress(verbose: bool = False, *, wraps: bool = False) -> Iterator[Progress]:
    """Yield the listener of a command. A search's `wraps` its lines, which are mostly prose."""
    screen = console(stderr=True)
    progress = Progress(screen, verbose, wraps=wraps)
    if not screen.is_terminal:
        yield progress
        return
    from rich.live import Live

    with Live(progress, console=screen, transient=True, redirect_stdout=False):
        yield progress
