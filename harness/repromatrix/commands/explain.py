"""`repromatrix explain`: diagnose a pasted log."""

import sys
import textwrap
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.json_schemas.explanation import explanation_of
from repromatrix.commands.shared.console import (
    JsonFlag,
    MaxAttempts,
    TimeBudget,
    print_json,
    say,
    show_progress,
)
from repromatrix.diagnosis.catalogue import UNKNOWN, Entry
from repromatrix.diagnosis.direction import Published, ReleaseDates
from repromatrix.diagnosis.expectation import expect_block
from repromatrix.diagnosis.explanation import Explained, explain_text
from repromatrix.diagnosis.histories import NameSpan
from repromatrix.diagnosis.logtext import read_log
from repromatrix.diagnosis.missing_names import NOTHING_RAISED, is_own_module, missing_name
from repromatrix.diagnosis.stated_versions import stated_version
from repromatrix.errors import HostError, InputError
from repromatrix.results import Failure, Finding
from repromatrix.search.core.answer import Answer, StoppedBy
from repromatrix.search.core.budget import Budget

_WIDTH = 100
_MESSAGE_LINES = 6
_NOTHING_TO_CHECK = "--check: no failure here is about a name that a published package may have."


def explain(
    log: Annotated[str, typer.Argument(metavar="LOG", help="A file, or - for standard input.")],
    json: JsonFlag = False,
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this study's `diagnoses` as well.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Fetch releases, to find those with a missing name.")
    ] = False,
    backend: Annotated[
        str, typer.Option(metavar="NAME", help="Where --check imports a well-known package.")
    ] = "venv",
    max_attempts: MaxAttempts = None,
    budget: TimeBudget = None,
) -> None:
    """Find the failures in a log, and say what causes them."""
    limits = Budget.of_flags(max_attempts, budget, only_with=None if check else "--check")
    text = _read(log)
    entries = _entries_of(study) if study else ()
    published = Published(cache(_release_dates), is_checked=check)
    explained = explain_text(text, entries, published)
    if not json:  # at once, since a check takes a while
        _print(_describe(explained))
    spans, stopped_by = _check(explained, text, backend, limits) if check else ({}, None)
    revised = explained
    if spans:
        published = replace(published, spans={span.name: span for span in spans.values()})
        revised = explain_text(text, entries, published)
    if json:
        print_json(explanation_of(revised, spans, stopped_by).model_dump())
    elif spans:
        lines = [""]
        for number, span in spans.items():
            lines.append(_paragraph("Check", span.in_words()))
            if (finding := revised[number].findings[0]) != explained[number].findings[0]:
                lines.append(_paragraph("Remedy", finding.remedy))
        _print(lines, "\n")
    if stopped_by:
        raise typer.Exit(Answer(stopped_by=stopped_by).exit_code)


def _describe(explained: list[Explained]) -> list[str]:
    sections = []
    for number, each in enumerate(explained, start=1):
        heading = f"Failure {number} of {len(explained)}: " if explained[1:] else ""
        shown = [finding for finding in each.findings if each.error or finding != UNKNOWN]
        sections += [heading + _describe_error(each.error), *map(_describe_finding, shown)]
        if each.error:
            sections.append(f"# To paste into a repro:\n{expect_block(each.error).rstrip()}")
    return sections


def _print(sections: list[str], between: str = "\n\n") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(between.join(sections).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _check(
    explained: list[Explained], text: str, backend: str, budget: Budget
) -> tuple[dict[int, NameSpan], StoppedBy | None]:
    """Return the releases that have each missing name, by the number of its failure."""
    # Running takes the rest of the package, which is slow to import.
    from repromatrix.commands.shared.cache import settings_with_cache
    from repromatrix.commands.shared.searching import experiment_in, space_of
    from repromatrix.commands.shared.setup import Execution, open_study
    from repromatrix.search.names.search import NameProbes, find_span, probe_study
    from repromatrix.study.flags import Selection

    names = {
        number: missing
        for number, each in enumerate(explained)
        if not (each.error and is_own_module(each.error))
        if (missing := missing_name(each.error or NOTHING_RAISED, each.text))
    }
    spans: dict[int, NameSpan] = {}
    if not names:
        say(_NOTHING_TO_CHECK)
        return spans, None
    # A log belongs to no study, so what the releases answered is stored in the cache.
    (folder := settings_with_cache().cache / "names").mkdir(exist_ok=True)
    study, how = probe_study(names[min(names)], folder), Execution(backend=backend)
    with show_progress(wraps=True) as progress:
        with (
            open_study(Selection(), how, progress, is_search=True, study=study) as opened,
            experiment_in(opened, progress, budget) as experiment,
            experiment.running(),
        ):
            probes = NameProbes(space_of(opened, progress), experiment, counts=True)
            for number, missing in names.items():
                if span := find_span(missing, probes, stated_version("python", text)):
                    spans[number] = span
        if experiment.why_ended or not spans:
            progress.say(experiment.why_ended or _NOTHING_TO_CHECK)
    return spans, experiment.stopped_by


def _release_dates(package: str) -> ReleaseDates:
    """Return a package's releases, or none if they cannot be had: the log is explained anyway."""
    from repromatrix.commands.shared.cache import settings_with_cache
    from repromatrix.search.names.release_dates import release_dates

    try:
        return release_dates(package, settings_with_cache())
    except (HostError, InputError, OSError):
        return {}


def _entries_of(study: Path) -> tuple[Entry, ...]:
    # The study's schema is slow to import, and most logs come with no study.
    from repromatrix.study.load import load_study

    return load_study(study).diagnoses


def _read(name: str) -> str:
    if name == "-":
        if sys.stdin.isatty():
            say("Paste the log, then press Ctrl-D on a line of its own.")
        name = "standard input"
        text = read_log(sys.stdin.buffer, name)
    else:
        try:
            with Path(name).open("rb") as stream:
                text = read_log(stream, name)
        except OSError as error:
            raise InputError(
                f"{name[:200]!r}: cannot be read ({error.strerror}). "
                "Give a log file's path, or - for standard input."
            ) from None
    if not text or text.isspace():
        raise InputError(
            f"{name}: is empty. Tracebacks go to standard error: capture it with 2>&1."
        )
    return text


def _describe_error(error: Failure | None) -> str:
    if error is None:
        return "No exception was found in the log. To capture one, run the program with 2>&1."
    lines = f"{error.type}: {error.message}".removesuffix(": ").split("\n")
    shown = [line if len(line) <= 3 * _WIDTH else f"{line[: 3 * _WIDTH]}..." for line in lines]
    return "\n  ".join([*shown[:_MESSAGE_LINES], "..."] if shown[_MESSAGE_LINES:] else shown)


def _describe_finding(finding: Finding) -> str:
    heading = f"{finding.id} (harmless)" if finding.harmless else finding.id
    fields = {"Cause": finding.cause, "Remedy": finding.remedy, "Source": finding.source}
    if finding.harmless:
        fields = {"Note": finding.cause}
    return "\n".join(
        [heading, *(_paragraph(label, text) for label, text in fields.items() if text)]
    )


def _paragraph(label: str, text: str) -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=f"  {label + ':':8}",
        subsequent_indent=" " * 10,
        break_long_words=False,
        break_on_hyphens=False,
    )
