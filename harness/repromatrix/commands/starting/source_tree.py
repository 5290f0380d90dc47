"""A project's Python files: which are tests, and what each part imports."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from repromatrix.diagnosis.distributions import STANDARD_LIBRARY
from repromatrix.system.imports import imports_in

TEST_FOLDERS = ("tests", "test", "testing")
_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_BESIDE_THE_CODE = re.compile(
    r"\..*|docs?|examples?|bench(marks?)?|scripts|tools|build|dist|node_modules|notebooks"
)
_MAX_FILES = 2000


class SourceTree:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        files = [PurePosixPath(path.relative_to(folder)) for path in _python_files(folder)]
        self.tests = [file for file in files if _TEST_FILE.fullmatch(file.name)]
        self.fixtures = [file for file in files if file.name == "conftest.py"]
        for_testing, known = {*self.tests, *self.fixtures}, set(files)
        self.modules = [
            file
            for file in files
            if file not in for_testing
            and set(file.parts).isdisjoint((*TEST_FOLDERS, "setup.py", "noxfile.py"))
        ]
        self._own = {x.stem for x in files if x.parent / "__init__.py" not in known} | {
            part for file in files for part in file.parts[:2]
        }

    @property
    def test_paths(self) -> list[str]:
        """The folder of tests, or else each part of the project that has some."""
        tops = sorted({file.parts[0] for file in self.tests})
        return [name for name in TEST_FOLDERS if name in tops][:1] or tops

    def tests_under(self, paths: Iterable[str]) -> list[PurePosixPath]:
        """Return the files that pytest would import for these paths, or for all."""
        roots = list(paths) or ["."]
        return [x for x in (*self.fixtures, *self.tests) if any(map(x.is_relative_to, roots))]

    def imports(self, files: list[PurePosixPath]) -> Counter[str]:
        """Count the files that always import each top-level module."""
        counts: Counter[str] = Counter()
        for file in files[:_MAX_FILES]:
            found = imports_in(self.folder / file)
            counts.update({x.partition(".")[0] for x, dots, always in found if always and not dots})
        return counts

    def is_from_outside(self, module: str) -> bool:
        return module not in self._own and module not in STANDARD_LIBRARY


def _python_files(folder: Path) -> Iterable[Path]:
    for parent, folders, names in os.walk(folder):
        is_top = Path(parent) == folder
        folders[:] = sorted(
            name
            for name in folders
            if not (is_top and _BESIDE_THE_CODE.fullmatch(name))
            and not any(Path(parent, name, x).exists() for x in ("pyvenv.cfg", "conda-meta"))
        )
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".py"))
