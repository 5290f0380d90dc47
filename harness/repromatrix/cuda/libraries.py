"""Name the CUDA libraries that an attempt had loaded."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

_LIBRARIES = {"libcudart": "cuda", "libcudnn": "cudnn", "libcublas": "cublas", "libcuda": "driver"}
_WHEELS = {"cuda": "cuda-runtime", "cudnn": "cudnn", "cublas": "cublas"}


def loaded_libraries(paths: Iterable[str], packages: Mapping[str, str]) -> dict[str, str]:
    """Return the version and origin of each CUDA library that the process had mapped."""
    found: dict[str, list[str]] = {}
    for path in paths:
        stem, _, version = Path(path).name.partition(".so")
        name = _LIBRARIES[stem]
        text = f"{version.lstrip('.')} (system)"
        if "/site-packages/" in path:
            # A wheel's file name holds only the major version; the lock has the rest.
            wheel = re.compile(rf"nvidia-{_WHEELS.get(name)}(-cu\d+)?")
            locked = (packages[each] for each in packages if wheel.fullmatch(each))
            text = f"{next(locked, version.lstrip('.'))} (wheel)"
        found.setdefault(name, []).append(text)
    return {name: ", ".join(texts) for name, texts in found.items()}
