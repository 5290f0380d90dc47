"""Read the packages of an environment that exists, by asking its own Python."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from repromatrix.errors import InputError
from repromatrix.guest import GUEST
from repromatrix.package_lists.cuda import agreed_major, cuda_major

_ANSWER = "repromatrix: "


@dataclass(frozen=True)
class InstalledEnvironment:
    python: Path
    version: str
    prefix: Path
    packages: Mapping[str, str]
    conda_builds: tuple[str, ...]
    """Each conda package as `name-version-build`."""
    code_folders: tuple[Path, ...]
    """The folders that it imports from, other than the standard library's."""

    @property
    def minor(self) -> str:
        return self.version.rpartition(".")[0]

    @property
    def cuda(self) -> str | None:
        """The major version of CUDA that its packages are built for, if they agree on one."""
        builds = [(name, x, Version(x).local or "") for name, x in self.packages.items()]
        builds += [(n, x, b) for n, x, b in (each.rsplit("-", 2) for each in self.conda_builds)]
        majors = {name: major for name, x, tag in builds if (major := cuda_major(name, x, [tag]))}
        return agreed_major(majors)


def read_installed(place: str, flag: str, *, isolated: bool = True) -> InstalledEnvironment:
    """Describe the environment at a folder or a `python`, writing nothing there.

    If `isolated`, leave out PYTHONPATH and the user's own packages, as an attempt does.
    """
    path = os.path.expanduser(place)
    names = [f"{path}/bin/python", f"{path}/bin/python3"] if os.path.isdir(path) else [path]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        raise InputError(
            f"{flag}: there is no program {names[0]}. Give an environment's folder, such as .venv, "
            "or its python."
        )
    argv = [program, "-IB" if isolated else "-B", str(GUEST / "describe_environment.py")]
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
        answer = done.stdout.decode(errors="replace").rpartition(_ANSWER)[2]
        seen = json.loads(answer.partition("\n")[0])
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise InputError(
            f"{flag}: {place} is not a working Python 3.7 or later. Check the path."
        ) from None
    packages: dict[str, str] = {}
    for name, version in seen["packages"]:
        with suppress(InvalidVersion):  # it predates PEP 440
            packages.setdefault(canonicalize_name(name), str(Version(version)))
    prefix, standard = Path(seen["prefix"]), Path(seen["standard_library"])
    folders = dict.fromkeys(map(Path, [*seen["import_path"], *seen["editable"]]))
    return InstalledEnvironment(
        python=Path(seen["python"]),
        version=seen["version"],
        prefix=prefix,
        packages=dict(sorted(packages.items())),
        conda_builds=tuple(sorted(file.stem for file in prefix.glob("conda-meta/*-*-*.json"))),
        code_folders=tuple(x for x in folders if x not in (standard, standard / "lib-dynload")),
    )
