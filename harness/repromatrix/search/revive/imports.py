"""Find a repository's own modules, and what a program imports through them. Nothing is run."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path, PurePosixPath

from repromatrix.diagnosis.distributions import STANDARD_LIBRARY
from repromatrix.search.names.dotted import prefixes
from repromatrix.system.imports import imports_in, names_in

_MAX_FILES = 2000


@dataclass(frozen=True)
class Imports:
    """The modules from outside the repository, by their dotted names."""

    certain: frozenset[str] = frozenset()
    """Those that are imported whenever the program starts."""
    possible: frozenset[str] = frozenset()
    """Those too that are imported in a function, or under a condition."""
    has_star: bool = False
    """Whether all the names of one of them are imported, so that a NameError may be its doing."""
    files: frozenset[PurePosixPath] = field(default=frozenset(), compare=False)
    """The repository's files in which these were found."""


class OwnModules:
    """A repository's modules. Files are named from its root, and a program runs in `cwd`."""

    def __init__(self, root: Path, files: Iterable[str], cwd: str = ".") -> None:
        self._root = root
        self._cwd = PurePosixPath(cwd)
        self._tops = [self._cwd, self._cwd / "src", PurePosixPath(), PurePosixPath("src")]
        self._files = {PurePosixPath(name) for name in files if name.endswith(".py")}
        self._homes: dict[str, set[PurePosixPath]] = defaultdict(set)
        for file in self._files:
            for path in (file.with_suffix(""), *file.parents[:-1]):
                if path.parent / "__init__.py" not in self._files or not path.parent.name:
                    self._homes[path.name].add(path.parent)

    def homes(self, top_level: str) -> list[str]:
        """Return the folders from which a module could be imported, as seen from `cwd`."""
        found = sorted(self._homes.get(top_level, ()), key=lambda path: (len(path.parts), path))
        return [os.path.relpath(home, self._cwd) for home in found]

    def is_at_top(self, top_level: str) -> bool:
        """Tell whether a module is surely the repository's, and no namesake deep inside it."""
        return not self._homes.get(top_level, set()).isdisjoint(self._tops)

    def program_files(self, command: Sequence[str]) -> list[str]:
        """Return the scripts and notebooks that a command names, or runs with `-m`."""
        named = [os.path.normpath(self._cwd / word.partition("::")[0]) for word in command]
        found = [x for x in named if x.endswith((".py", ".ipynb")) and (self._root / x).is_file()]
        for flag, module in pairwise(command):
            if flag == "-m":
                found += map(str, self._files_of(f"{module}.__main__", self._tops))
        return found

    def test_files(self, tests: Iterable[str]) -> list[str]:
        """Return the files of these tests of pytest or unittest, with their `conftest.py`."""
        found = set()
        for test in {test.partition("::")[0] for test in tests}:
            # unittest names a class or a module that it skips whole inside other text.
            dotted = re.sub(r".*\(|\)|^unittest\.loader\.ModuleSkipped\.", "", test)
            homes = sorted(self._homes.get(dotted.partition(".")[0], ()))
            found |= {self._cwd / test, PurePosixPath(test), *self._files_of(dotted, homes)}
        found |= {folder / "conftest.py" for file in found for folder in file.parents}
        return sorted(map(str, found & self._files))

    def imports(self, programs: Sequence[str]) -> Imports:
        """Follow the programs' imports through the repository's own modules."""
        starts = [PurePosixPath(name) for name in programs]
        roots = [*(x.parent for x in starts), *self._tops]
        pending = [(file, True) for file in starts]
        seen, has_star = set(pending), False
        outside: dict[str, bool] = defaultdict(bool)
        while pending and len(seen) < _MAX_FILES:
            file, is_reached = pending.pop()
            for module, level, is_certain in imports_in(self._root / file):
                top_level = module.partition(".")[0]
                own = self._files_of(module, file.parents[level - 1 : level] if level else roots)
                new = {(each, is_reached and is_certain) for each in own} - seen
                seen |= new
                pending += new
                is_own = level or own or self.is_at_top(top_level)
                if not is_own and top_level not in STANDARD_LIBRARY:
                    has_star |= module.endswith(".*")
                    outside[module.removesuffix(".*")] |= is_reached and is_certain
        certain = frozenset(name for name, is_certain in outside.items() if is_certain)
        return Imports(certain, frozenset(outside), has_star, frozenset(x for x, _ in seen))

    def names_used(self, imports: Imports) -> frozenset[str]:
        """Return the dotted names that a program's files take from those modules."""
        outside = {module.partition(".")[0] for module in imports.possible}
        names = (name for file in imports.files for name in names_in(self._root / file))
        return frozenset(name for name in names if name.partition(".")[0] in outside)

    def _files_of(self, module: str, roots: Sequence[PurePosixPath]) -> list[PurePosixPath]:
        """Return the files that importing a module runs: its packages' and its own."""
        paths = [name.replace(".", "/") for name in prefixes(module)]
        for root in roots:
            names = (root / name for x in paths for name in (f"{x}.py", f"{x}/__init__.py"))
            if found := [name for name in names if name in self._files]:
                return found
        return []
