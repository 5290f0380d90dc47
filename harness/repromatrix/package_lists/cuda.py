"""Tell which CUDA a list was made for."""

import re
from collections.abc import Iterable, Mapping

from repromatrix.frameworks import FRAMEWORKS, framework_of

# As in jax-cuda12-plugin, cupy-cuda11x and nvidia-cudnn-cu12.
_IN_NAME = re.compile(r"[a-z]+-cuda(\d\d)|.*-cu(\d\d)$")
# As in 0.4.19+cuda12.cudnn89, 2.1.0+cu118, jax[cuda11_pip] and conda's build py3.10_cuda11.8.
_IN_LABEL = re.compile(r"(?<![a-z])cu(?:da)?_?(1\d)")
_TOOLKITS = ("cudatoolkit", "cuda-version", "cuda-toolkit", "cuda", "pytorch-cuda", "cuda-cudart")


def cuda_major(name: str, version: str, labels: Iterable[str]) -> str | None:
    """Return the CUDA major version that a package is for, or None if it does not tell.

    The labels are the package's local version tag, extras or conda build.
    """
    if match := _IN_NAME.match(name):
        return match[1] or match[2]
    if name in _TOOLKITS and (match := re.match(r"\d\d\b", version)):
        return match[0]
    return next((match[1] for label in labels if (match := _IN_LABEL.search(label))), None)


def agreed_major(majors: Mapping[str, str]) -> str | None:
    """Return the CUDA that packages agree on. The first framework's packages outweigh the rest."""
    deciding = set(majors.values())
    for framework in reversed(list(FRAMEWORKS.values())):
        deciding = {x for name, x in majors.items() if framework_of(name) is framework} or deciding
    return deciding.pop() if len(deciding) == 1 else None
