"""All of one run that a proof compares."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from repromatrix.guest.output import LEFT_OUT, MOST_VALUES
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.port.proof.printed import PrintedLine, read_lines
from repromatrix.study.job import STDERR, STDOUT


@dataclass(frozen=True)
class OutputPart:
    """A stream's lines, or a metric's values."""

    lines: Sequence[PrintedLine] = ()
    is_cut: bool = False


class Transcript:
    """The run's job must have `STDOUT` and `STDERR` among its outputs."""

    def __init__(self, done: Evaluation) -> None:
        self.result = result = done.result
        self.was_stopped = any(seen.how == "survived" for seen in done.observed)
        self.seconds = result.seconds or 0
        # As in the result, it is the first attempt that failed, or else the first of all.
        sample = min(done.samples, key=lambda each: each.outcome is Outcome.PASS)
        self.metrics = {
            name: OutputPart(
                [PrintedLine(n, f"{name}={x}") for n, x in enumerate(values, start=1)],
                self.was_stopped or len(values) >= MOST_VALUES,
            )
            for name, values in sample.series.items()
        }
        versions = {**result.packages, "python": result.python or ""}
        year = (result.finished or datetime.now(UTC)).year
        self.streams = {}
        self.is_too_long = False
        for name, output in (("the output", STDOUT), ("standard error", STDERR)):
            text = done.files[output].read_bytes().decode() if output in done.files else ""
            text, *rest = LEFT_OUT.split(text, maxsplit=1)
            self.is_too_long |= bool(rest)
            if is_cut := self.was_stopped or bool(rest):
                text = (text[:-1] if rest else text).rpartition("\n")[0]
            lines = read_lines(
                text, versions, year, of_tests=bool(result.tests), is_aside=output == STDERR
            )
            self.streams[name] = OutputPart(lines, is_cut)
