"""Read text as people save it, and write files whole or not at all."""

import json
import os
import uuid
from pathlib import Path
from typing import BinaryIO

from repromatrix.errors import InputError
from repromatrix.secrets.door import hide


def decode(data: bytes, errors: str = "replace") -> str:
    return decode_with_encoding(data, errors)[0]


def decode_with_encoding(data: bytes, errors: str = "surrogateescape") -> tuple[str, str]:
    """Return the text of UTF-8, UTF-16 or UTF-32, and the encoding to write it back in."""
    encoding = json.detect_encoding(data)
    return data.decode(encoding, errors), encoding


def read_at_most(stream: BinaryIO, max_bytes: int, name: object, advice: str = "") -> bytes:
    if len(data := stream.read(max_bytes + 1)) > max_bytes:
        raise InputError(f"{name}: is larger than the limit of {max_bytes >> 20} MB.{advice}")
    return data


def read_text(path: Path, max_bytes: int = 4 << 20) -> str:
    """Read a user's file in UTF-8, UTF-16 or UTF-32, and return it with `\\n` for newlines."""
    try:
        with path.open("rb") as file:
            data = read_at_most(file, max_bytes, path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    try:
        text = decode(data, "strict")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: Path, text: str) -> None:
    """Write a file that people will read, with no secret in it."""
    write_atomically(path, hide(text))


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write exactly this, as for a file that we or an installer will read back."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        data = content.encode(errors="replace") if isinstance(content, str) else content
        partial.write_bytes(data)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)
