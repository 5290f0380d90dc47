"""One finding of `doctor`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    subject: str
    status: Literal["ok", "note", "problem"]
    finding: str
    fix: str = ""
