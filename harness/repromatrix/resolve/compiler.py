"""One run of uv's resolver."""

import json
import re
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from email.message import Message
from pathlib import Path
from typing import Any

from repromatrix.errors import InstallError
from repromatrix.resolve.lock import Dates, Locked, LockRequest
from repromatrix.resolve.sources import Sources


def failed_build(error: InstallError) -> tuple[str, str] | None:
    match = re.search(r"Failed to build `([\w.-]+)==([\w.+!]+)`", error.log)
    return (match[1], match[2]) if match else None


class Compiler:
    def __init__(self, request: LockRequest, sources: Sources) -> None:
        self._request = request
        self._uv = sources.uv
        # Source archives are built for their metadata, best on the Python that will run them.
        interpreter = sources.pythons.find(request.target.python)
        self._python = interpreter.path if interpreter else Path(sys.executable)
        self._python_version = interpreter.version if interpreter else request.target.python
        self._built_undated: dict[tuple[str, str], str] = {}

    def compile(
        self, requirements: Sequence[str], dates: Dates, *, alone: bool = False
    ) -> list[Locked]:
        while True:
            try:
                return self._once(requirements, dates, alone)
            except InstallError as error:
                failed = failed_build(error)
                if not failed or not dates.as_of or failed in self._built_undated:
                    raise
                # uv dates a build's tools with all the rest, so build apart and tell it the result.
                self._built_undated[failed] = _as_setting(self._uv.metadata(*failed, self._python))

    def _once(self, requirements: Sequence[str], dates: Dates, alone: bool) -> list[Locked]:
        request = self._request
        lists = {"requirements": requirements, "overrides": request.overrides}
        if not alone:
            lists |= {"constraints": request.constraints, "excludes": request.excludes}
        with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
            for name, lines in lists.items():
                Path(folder, f"{name}.txt").write_text("".join(f"{x}\n" for x in lines), "utf-8")
            Path(folder, "uv.toml").write_text("".join(self._built_undated.values()), "utf-8")
            output = self._uv.run(
                *("pip", "compile", "requirements.txt", "--no-header", "--no-sources"),
                *("--format=pylock.toml", "--generate-hashes", "--config-file=uv.toml"),
                f"--python={self._python}",
                f"--python-version={self._python_version}",
                f"--python-platform={request.target.platform}",
                *(f"--{name}={name}.txt" for name in list(lists)[1:] if lists[name]),
                *([f"--find-links={request.find_links}"] if request.find_links else []),
                *(["--no-deps"] if alone else []),
                *dates.uv_flags(),
                cwd=Path(folder),
            )
        packages = tomllib.loads(output).get("packages", [])
        return [_locked(entry) for entry in packages if "directory" not in entry]


def _as_setting(metadata: Message) -> str:
    values = {
        "name": metadata["Name"],
        "version": metadata["Version"],
        "requires-dist": metadata.get_all("Requires-Dist", []),
        "provides-extra": metadata.get_all("Provides-Extra", []),
    }
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in values.items())
    return "[[dependency-metadata]]\n" + "".join(lines)


def _locked(entry: dict[str, Any]) -> Locked:
    direct = entry.get("archive")
    files = entry.get("wheels") or [direct or entry.get("sdist", {})]
    hashes = {f"sha256:{f['hashes']['sha256']}" for f in files if "sha256" in f.get("hashes", {})}
    if not hashes:
        raise InstallError(f"{entry['name']} has no file to hash; depend on a release of it")
    return Locked(
        name=entry["name"],
        version=entry.get("version", "0"),
        hashes=tuple(sorted(hashes)),
        from_source=not entry.get("wheels") and not (direct and direct["url"].endswith(".whl")),
        size=max(file.get("size", 0) for file in files),
        url=direct["url"] if direct else None,
    )
