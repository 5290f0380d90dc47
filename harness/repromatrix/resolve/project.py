"""What a project declares: read from its files if they are static, or else asked of its build."""

import configparser
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from repromatrix.errors import InputError, suggest
from repromatrix.resolve.setup_call import SetupCall, parse_setup_cfg, parse_setup_py
from repromatrix.resolve.uv import Uv
from repromatrix.system.textfile import decode
from repromatrix.system.toml_text import load_toml

PACKAGING_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_DEFAULT_TOOLS = ["setuptools>=40.8.0"]
_NAMING_KEYS = {"packages", "py_modules", "py-modules", "**"}


class Declared(BaseModel):
    """A project's metadata, in the form of pyproject.toml's `[project]`."""

    model_config = ConfigDict(frozen=True, populate_by_name=True, defer_build=True)

    name: str = ""
    dependencies: tuple[str, ...] = ()
    extras: dict[str, tuple[str, ...]] = Field(default={}, validation_alias="optional-dependencies")
    requires_python: str | None = Field(default=None, validation_alias="requires-python")
    dynamic: frozenset[str] = frozenset()
    """The keys that only the build can tell for sure."""

    @property
    def is_static(self) -> bool:
        """Whether all that a lock depends on is sure."""
        return self.dynamic.isdisjoint(("dependencies", "optional-dependencies", "requires-python"))

    def of_extra(self, extra: str, where: str) -> tuple[str, ...]:
        """Return an extra's requirements, and refuse one that the project surely lacks."""
        offered = {str(canonicalize_name(name)): listed for name, listed in self.extras.items()}
        extra = canonicalize_name(extra)
        if extra not in offered and "optional-dependencies" not in self.dynamic:
            raise InputError(f"{where} has no extra '{extra}'. {suggest(extra, offered)}")
        return offered.get(extra, ())


class ProjectFiles:
    """The packaging files of a folder or a source archive."""

    def __init__(self, contents: Mapping[str, bytes], folder: Path = Path()) -> None:
        self.contents = contents
        self._path = folder / "pyproject.toml"

    @classmethod
    def read(cls, folder: Path) -> Self:
        paths = (folder / name for name in PACKAGING_FILES)
        return cls({path.name: path.read_bytes() for path in paths if path.is_file()}, folder)

    @property
    def is_package(self) -> bool:
        if "setup.py" in self.contents:
            return True
        match self.pyproject:
            case {"tool": {"poetry": {"package-mode": False}}}:
                return False
        return "build-system" in self.pyproject or "project" in self.pyproject

    @property
    def declared(self) -> Declared:
        """What `[project]` states. With no such table, everything is dynamic."""
        nothing = {"dynamic": ["dependencies", "optional-dependencies", "requires-python"]}
        try:
            return Declared.model_validate(self.pyproject.get("project") or nothing)
        except ValidationError as error:
            key = ".".join(map(str, ("project", *error.errors()[0]["loc"][:1])))
            raise InputError(
                f"{self._path}: `{key}` holds a value of the wrong kind. Mend it."
            ) from None

    @property
    def build_tools(self) -> list[str]:
        """The requirements of its build, other than addresses. A broken file states none."""
        stated = [text for call in self._setup_calls() for text in call.texts("setup_requires")]
        with suppress(InputError, TypeError, AttributeError):
            stated[:0] = self.pyproject.get("build-system", {}).get("requires", _DEFAULT_TOOLS)
        tools = []
        for text in stated:
            with suppress(ValueError, TypeError):
                if not Requirement(text).url:
                    tools.append(text)
        return tools

    @property
    def discovers_packages(self) -> bool:
        """Whether setuptools builds it, and is not told which of its folders are packages."""
        with suppress(InputError, TypeError, AttributeError):  # it does not build as it is
            backend = self.pyproject.get("build-system", {}).get("build-backend", "setuptools")
            keys = {*self.pyproject.get("tool", {}).get("setuptools", ())}
            keys.update(*(call.arguments for call in self._setup_calls()))
            return self.is_package and "setuptools" in backend and keys.isdisjoint(_NAMING_KEYS)
        return False

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        try:
            return load_toml(decode(self.contents.get("pyproject.toml", b"")))
        except ValueError as error:
            raise InputError(f"{self._path}: is not valid TOML ({error}). Mend it.") from None

    def _setup_calls(self) -> Iterator[SetupCall]:
        for name, parse in (("setup.cfg", parse_setup_cfg), ("setup.py", parse_setup_py)):
            with suppress(configparser.Error, SyntaxError, ValueError, OverflowError):
                yield from filter(None, [parse(decode(self.contents.get(name, b"")))])


def ask_the_build(project: Path, python: Path, uv: Uv) -> Declared:
    """Build a copy of a project, and return its metadata. Raises InstallError."""
    with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
        copy = shutil.copytree(project, Path(folder, "project"), symlinks=True)
        metadata = uv.metadata_of(str(copy), python, "--no-sources")

    texts = metadata.get_all("Requires-Dist", [])

    def required(extra: str) -> list[str]:
        return [x for text in texts if (x := _under(extra, text))]

    # Not every backend lists the extras that its markers name.
    named = re.findall(r"""\bextra *== *["']([^"']+)""", "\n".join(texts))
    always = required("")
    return Declared(
        name=metadata["Name"],
        dependencies=tuple(always),
        extras={
            extra: tuple(text for text in required(extra) if text not in always)
            for extra in (*metadata.get_all("Provides-Extra", []), *named)
        },
        requires_python=metadata["Requires-Python"],
    )


def _under(extra: str, text: str) -> str | None:
    """Return a built requirement as it applies with one extra, or None if it then does not."""
    # poetry-core is slow to import, and packaging cannot take a marker apart.
    from poetry.core.version.markers import MarkerUnion, dnf, parse_marker, union

    requirement = Requirement(text)
    if not re.search(r"\bextra\b", marker := str(requirement.marker)):
        return str(requirement)
    whole, requirement.marker = dnf(parse_marker(marker)), None
    cases = whole.markers if isinstance(whole, MarkerUnion) else [whole]
    held = [x.without_extras() for x in cases if x.only("extra").validate({"extra": extra})]
    if not held:
        return None
    rest = union(*held)
    return str(requirement if rest.is_any() else Requirement(f"{requirement} ; {rest}"))
