"""Escape text for Markdown, but for what its author set in backticks."""

import re

from repromatrix.report.formats.markdown import escape
from repromatrix.text import one_line

# Sphinx puts a role before the backticks, as `:func:` in reStructuredText or `{func}` in MyST.
_SPAN = re.compile(r"(?:[:{]([\w:-]+)[:}])?(`+)([^`]+)\2")
_CITING_ROLE = re.compile(r"issue|pr|pull|gh|pep")


def with_code_spans(text: str) -> str:
    first, *rest = _SPAN.split(one_line(text, 8000))
    parts = [_escaped(first)]
    for role, code, after in zip(rest[::4], rest[2::4], rest[3::4], strict=True):
        if role and _CITING_ROLE.fullmatch(kind := role.rpartition("-")[2]):
            parts.append(escape(f"{kind} {code}"))
        else:
            parts.append(f"`{code.lstrip('~') if role else code}`")
        parts.append(_escaped(after))
    return "".join(parts)


def _escaped(text: str) -> str:
    """`escape` alone would drop the spaces at the ends."""
    return text.replace(text.strip(), escape(text), 1)
