"""Content keys for locks, environments, images and attempts."""

import hashlib
import json


def digest(*parts: object) -> str:
    """Hash plain JSON values. Objects are refused, since their reprs change with their names."""
    text = json.dumps(parts, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]
