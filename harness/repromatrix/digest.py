"""Content keys for locks, environments, images and attempts."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """Hash plain JSON values. Objects are refused, since their reprs change with their names."""
    text = json.dumps(parts, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
