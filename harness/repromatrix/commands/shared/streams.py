"""Standard output and error, which show no secret, take any character and outlive their readers."""

import codecs
import errno
import io
import json
import os
import sys
from typing import Any

from repromatrix.secrets.door import hide
from repromatrix.text import ASCII_SIGNS

_SPELL_IN_ASCII = "repromatrix-ascii"


def guard_streams() -> None:
    codecs.register_error(_SPELL_IN_ASCII, _spell_in_ascii)
    for name, descriptor in (("stdout", 1), ("stderr", 2)):
        old = getattr(sys, name)
        if old is None:
            _discard(descriptor)  # or else the next file to be opened would take its place
        elif old is not getattr(sys, f"__{name}__"):
            continue
        encoding = old.encoding if old else "utf-8"
        # Each write goes down whole, so that no secret is split between two.
        new = io.TextIOWrapper(
            _Hiding(descriptor, encoding),
            encoding=encoding,
            errors=_SPELL_IN_ASCII,
            line_buffering=True,
            write_through=True,
        )
        setattr(sys, name, new)


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    """Replace what an encoding lacks by a like sign, or by an escape that is also valid JSON."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return json.dumps(lacking.translate(ASCII_SIGNS))[1:-1], error.end


class _Hiding(io.BufferedWriter):
    """Hides secrets below the text layer, which typer goes around on an ASCII terminal."""

    def __init__(self, descriptor: int, encoding: str) -> None:
        super().__init__(_Outlet(descriptor, "w", closefd=False))
        # There, typer writes UTF-8.
        self._encoding = "utf-8" if encoding == "ascii" else encoding

    def write(self, data: Any, /) -> int:
        text = hide(str(data, self._encoding, "surrogateescape"))
        super().write(text.encode(self._encoding, "surrogateescape"))
        return len(data)


class _Outlet(io.FileIO):
    """A standard stream that drops what nobody is left to read."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # A document that a full disk cuts short is an error. Lost progress never is.
            reader_left = isinstance(error, ConnectionError) or error.errno == errno.EBADF
            _discard(self.fileno())
            if not reader_left and self.fileno() == 1:
                raise
            return len(data)


def _discard(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_WRONLY)
    if null != descriptor:
        os.dup2(null, descriptor)
        os.close(null)
    os.set_inheritable(descriptor, True)
