"""Keep a program's output, and read its metrics and the text that `pass_after` waits for."""

from __future__ import annotations

import re
from typing import Any

LOG_HEAD = LOG_TAIL = 2 << 20
MOST_STREAM_BYTES = 8 << 20
LEFT_OUT = re.compile(r"^\[\d+ bytes left out]$", re.MULTILINE)
# A progress bar may share its line.
METRIC_LINE = re.compile(rb"\bmetric: ([^\r\n]{1,4000})")
METRIC_NAME = re.compile(r"(?:^|(?<=[\s,;]))([\w.-]{1,80}) ?= ?", re.ASCII)
METRIC_VALUE = re.compile(r"[\[(]+ *([^\s,\])]+),? *[\])]+|(\S+?)[,;]?(?:\s|$)")
MOST_METRICS, MOST_VALUES = 200, 10_000
EXACT_INTEGERS = 2**53
COLOUR = re.compile(rb"\x1b\[[\d;]*m")
# A launcher may put its own words before each line, such as "[rank0]:".
QUOTE_FOLLOWS = re.compile(rb'(?P<margin>^(?=\S+:\d+: \w*Warning: )|(?=File ".*", line \d))')
ERROR_LINE = re.compile(rb"\w(?:Error|Exception): ")
BOXED_SOURCE = re.compile("^│ (?:❱| ) +\\d+ ".encode())


def as_number(text: str) -> str | None:
    """Spell the number that a text starts with as a float, or as an integer too large for one."""
    match = METRIC_VALUE.match(text)
    word = (match.group(1) or match.group(2)) if match else ""
    try:
        value = float(word)
    except ValueError:
        return None
    is_exact = abs(value) >= EXACT_INTEGERS and word.lstrip("+-").isdigit()
    return repr(int(word) if is_exact else value)


def is_in_source_string(start: bytes) -> bool:
    """Tell from a line's start whether a traceback or a warning is quoting the code that prints."""
    return b"  " in start and any(start.count(quote) % 2 for quote in (b"'", b'"'))


class Output:
    """Keep the start and the end of the output, and read it as it passes."""

    def __init__(self, path: str, awaited: str | None) -> None:
        self.file = open(path, "wb", buffering=0)  # noqa: SIM115
        self.awaited = COLOUR.sub(b"", awaited.encode()) if awaited else None
        self.has_awaited = False
        self.metrics: dict[str, dict[str, Any]] = {}
        self.series: dict[str, list[str]] = {}
        self.unreadable: dict[str, str] = {}
        self.disk_was_full = False
        self.size = 0
        self.tail = bytearray()
        self.open_line = b""
        self.quote_column: int | None = None
        """Where the last frame's line began. Its source is indented further."""

    def take(self, chunks: list[bytes]) -> None:
        """Take what each of the program's pipes has given since the last call."""
        self.add(chunks[0])

    def note_stop(self) -> None:
        """Learn that what follows is printed by a program that is being stopped."""

    def add(self, chunk: bytes) -> None:
        room = max(LOG_HEAD - self.size, 0)
        self.file.write(chunk[:room])
        self.size += len(chunk)
        self.tail += chunk[room:]
        del self.tail[:-LOG_TAIL]
        text = self.open_line + chunk
        # A progress line ends in a carriage return.
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        whole, rest = text[:end], text[end:]
        self.open_line = rest[-4096:]
        if b"metric: " in whole:
            self.read_metrics(whole)
        if self.awaited:
            self.has_awaited |= self.awaited in self.without_quotes(whole, rest)

    def without_quotes(self, whole: bytes, rest: bytes) -> bytes:
        """Return the output less the source lines and errors that tracebacks and warnings quote."""
        kept = []
        for line in COLOUR.sub(b"", whole).splitlines(keepends=True):
            source = QUOTE_FOLLOWS.search(line)
            if source:
                self.quote_column = source.end("margin")
            elif not self.is_quote(line):
                self.quote_column = None
                kept.append(line)
        rest = COLOUR.sub(b"", rest)
        return b"".join([*kept, b"" if self.is_quote(rest) else rest])

    def is_quote(self, line: bytes) -> bool:
        if self.quote_column is None:
            return bool(BOXED_SOURCE.search(line))
        return line[self.quote_column :].startswith(b" ") or bool(ERROR_LINE.search(line))

    def read_metrics(self, lines: bytes) -> None:
        for match in METRIC_LINE.finditer(lines):
            before = lines[max(match.start() - 200, 0) : match.start()]
            is_source = is_in_source_string(re.split(rb"[\r\n]", before)[-1])
            parts = METRIC_NAME.split(match.group(1).decode("utf-8", "replace"))
            for at in range(1, len(parts), 2):
                name, text = parts[at], parts[at + 1].strip()
                if not is_source or as_number(text):
                    self.record(name, text)

    def record(self, name: str, text: str) -> None:
        if name not in self.series and len(self.series) >= MOST_METRICS:
            return
        number, series = as_number(text), self.series.setdefault(name, [])
        if len(series) < MOST_VALUES:
            series.append(number or text[:80])
        if number is None:
            self.unreadable[name] = text[:80]
        else:
            seen = self.metrics.setdefault(name, {"low": number, "high": number})
            # A NaN, once seen, stays: it compares false, so min and max keep it.
            seen["low"] = number if number == "nan" else min(seen["low"], number, key=float)
            seen["high"] = max(seen["high"], number, key=float)
        if name in self.metrics:
            self.metrics[name]["last"] = number

    def close(self) -> None:
        self.read_metrics(self.open_line)
        dropped = self.size - LOG_HEAD - len(self.tail)
        if dropped > 0:
            self.file.write(b"\n[%d bytes left out]\n" % dropped)
        self.file.write(self.tail)
        self.file.close()


class SplitOutput(Output):
    """Also keep the start of each stream in a file of its own, until the program is stopped."""

    def __init__(self, path: str, awaited: str | None) -> None:
        super().__init__(path, awaited)
        self.streams = [bytearray(), bytearray()]
        self.sizes = [0, 0]
        self.is_stopped = False
        self.is_in_line = False
        self.held = b""

    def take(self, chunks: list[bytes]) -> None:
        for number, chunk in enumerate([] if self.is_stopped else chunks):
            self.streams[number] += chunk[: max(MOST_STREAM_BYTES - self.sizes[number], 0)]
            self.sizes[number] += len(chunk)
        stdout, stderr = chunks
        self.add(stdout)
        if stdout:
            self.is_in_line = not stdout.endswith(b"\n")
        # Standard error waits while a line is being printed, or it might split a metric.
        self.held += stderr
        if not (self.is_in_line and any(chunks)) or len(self.held) > LOG_TAIL:
            self.add(self.held)
            self.held = b""

    def note_stop(self) -> None:
        self.is_stopped = True

    def close(self) -> None:
        self.add(self.held)
        super().close()
        for name, kept, size in zip(("stdout", "stderr"), self.streams, self.sizes):
            with open(f"kept/{name}", "wb") as file:
                file.write(kept)
                if size > len(kept):
                    file.write(b"\n[%d bytes left out]\n" % (size - len(kept)))
