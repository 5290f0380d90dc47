"""`repromatrix explain`: diagnose a pasted log."""

import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from repromatrix.commands.shared.console import JsonFlag, print_json, say
from repromatrix.diagnosis.catalogue import NOTHING_RAISED, UNKNOWN, Entry, diagnose
from repromatrix.diagnosis.expectation import expect_block
from repromatrix.diagnosis.logtext import read_log, refuse_if_too_large
from repromatrix.diagnosis.tracebacks import find_exception
from repromatrix.errors import InputError
from repromatrix.results import Failure, Finding

_WIDTH = 100
_MESSAGE_LINES = 6


def explain(
    log: Annotated[str, typer.Argument(metavar="LOG", help="A file, or - for standard input.")],
    json: JsonFlag = False,
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this study's `diagnoses` as well.")
    ] = None,
) -> None:
    """Find the real exception in a log, and say what causes it."""
    own_entries = _entries_of(study) if study else ()
    text = _read(log)
    error = find_exception(text)
    findings = diagnose(error or NOTHING_RAISED, text, own_entries)
    if json:
        print_json(
            {
                "error": error.model_dump(include={"type", "message"}) if error else None,
                "findings": [finding.model_dump() for finding in findings],
                "expect": expect_block(error) if error else None,
            }
        )
        return
    shown = [finding for finding in findings if error or finding != UNKNOWN]
    sections = [_describe_error(error), *map(_describe_finding, shown)]
    if error:
        sections.append(f"# To paste into a repro:\n{expect_block(error).rstrip()}")
    encoding = sys.stdout.encoding or "utf-8"
    print("\n\n".join(sections).encode(encoding, "backslashreplace").decode(encoding))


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
            refuse_if_too_large(Path(name).stat().st_size, name)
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
    return "\n  ".join(shown[:_MESSAGE_LINES] + ["..."] * (len(shown) > _MESSAGE_LINES))


def _describe_finding(finding: Finding) -> str:
    heading = f"{finding.id} (harmless)" if finding.harmless else finding.id
    fields = {"Cause": finding.cause, "Remedy": finding.remedy, "Source": finding.source}
    if finding.harmless:
        fields = {"Note": finding.cause}
    elif finding == UNKNOWN:
        del fields["Source"]
    paragraphs = (
        textwrap.fill(
            text,
            _WIDTH,
            initial_indent=f"  {label + ':':8}",
            subsequent_indent=" " * 10,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for label, text in fields.items()
    )
    return "\n".join([heading, *paragraphs])
