"""Fit text to a console: to its width if it is a terminal, and to its encoding."""

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from repromatrix.text import ASCII_SIGNS


class Screen:
    def __init__(self, console: Console) -> None:
        self._console = console
        self.width = max(console.width, 20)

    def wrap(self, text: Text, *, indent: int = 0, hang: int = 0, most: int = 0) -> list[Text]:
        """Break text between words, and cut it after `most` lines if that is given.

        Lines after the first are indented by `hang` more. A pipe gets one whole line, for grep.
        """
        text = self._encodable(text)
        if not self._console.is_terminal:
            return [Text.assemble(" " * indent, text)]
        room = self.width - indent - hang
        lines = list(text.wrap(self._console, room, overflow="fold", no_wrap=False))
        for line in lines:
            line.rstrip()
        if most and len(lines) > most:
            del lines[most:]
            lines[-1].truncate(room - 3)
            lines[-1].append("…")
        return [Text.assemble(" " * (indent + (hang if n else 0)), x) for n, x in enumerate(lines)]

    def print(self, lines: Iterable[Text]) -> None:
        # Text objects are never read as markup, whatever the console's settings.
        self._console.print(self._encodable(Text("\n").join(lines)), soft_wrap=True)

    def _encodable(self, text: Text) -> Text:
        try:
            text.plain.encode(self._console.encoding)
        except UnicodeEncodeError:
            return Text(text.plain.translate(ASCII_SIGNS).encode("ascii", "replace").decode())
        return text
