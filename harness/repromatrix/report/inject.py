"""Refresh the block between two markers in a README, and touch nothing else in it."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from repromatrix.errors import InputError
from repromatrix.report.formats.block import Links, markdown_block, rst_block
from repromatrix.report.summary import Summary
from repromatrix.system.textfile import decode_with_encoding, write_atomically

START = "<!-- repromatrix:start -->"
END = "<!-- repromatrix:end -->"
RST_START = ".. repromatrix:start"
RST_END = ".. repromatrix:end"
_MARKER = re.compile(r"\s*<!-- repromatrix:(start|end)(?: +(\S+))? -->\s*")
# An indented one is in a literal block.
_RST_MARKER = re.compile(r"\.\. repromatrix:(start|end)(?: +(\S+))?\s*")
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")


class Readme:
    """A Markdown or reStructuredText file with the markers, as it is now."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._is_rst = path.suffix.lower() in (".rst", ".rest")
        try:
            text, self._encoding = decode_with_encoding(path.read_bytes())
        except OSError as error:
            raise InputError(
                f"{path}: cannot be read ({error.strerror}). Check the path."
            ) from None
        except UnicodeDecodeError:
            raise InputError(f"{path}: is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
        lines = text.splitlines(keepends=True)
        found = list(self._markers(lines))
        if [marker[1] for _, marker in found] != ["start", "end"]:
            problem = (
                "its markers are repeated, alone or out of order" if found else "has no markers"
            )
            markers = f"{RST_START}\n{RST_END}" if self._is_rst else f"{START}\n{END}"
            raise InputError(
                f"{path}: {problem}. Put these two lines, once, where the table belongs:\n{markers}"
            )
        (start, opening), (end, _) = found
        if opening[2] and not re.match("https?://", opening[2]):
            raise InputError(
                f"{path}:{start + 1}: only the report's address may follow repromatrix:start. "
                "Begin it with https://, or remove it."
            )
        self.address = opening[2] and quote(opening[2], safe="/:%~", errors="surrogateescape")
        """Where the reports are on the web, if the first marker says."""
        self.block = "".join(lines[start + 1 : end])
        self._before, self._after = "".join(lines[: start + 1]), "".join(lines[end:])

    def render(self, summary: Summary, links: Links) -> str:
        return (rst_block if self._is_rst else markdown_block)(summary, links)

    def write(self, block: str) -> None:
        newline = "\r\n" if self._before.endswith("\r\n") else self._before[-1]
        text = self._before + f"\n{block}\n".replace("\n", newline) + self._after
        try:
            content = text.encode(self._encoding, "surrogateescape")
            if content != self.path.read_bytes():
                mode = self.path.stat().st_mode
                write_atomically(self.path, content)
                self.path.chmod(mode)
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be written ({error.strerror}). Check its permissions."
            ) from None

    def _markers(self, lines: list[str]) -> Iterator[tuple[int, re.Match[str]]]:
        fence = ""
        # Markers in a code block are the README's own documentation.
        for number, line in enumerate(line.lstrip("\ufeff") for line in lines):
            bare = line.strip()
            if fence:
                if bare.startswith(fence) and not bare.strip(fence[0]):
                    fence = ""
            elif not self._is_rst and (opening := _FENCE.match(bare)):
                fence = opening[0]
            elif marker := (_RST_MARKER if self._is_rst else _MARKER).fullmatch(line):
                yield number, marker
