"""Find what a project's tests need beyond the project itself."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from repromatrix.commands.starting.task_runners import ProjectTask
from repromatrix.errors import InputError
from repromatrix.package_lists import read_package_list
from repromatrix.package_lists.layout import Kind, find_lists
from repromatrix.resolve.groups import group_names, read_groups
from repromatrix.resolve.project import Declared
from repromatrix.study.schema import check_requirement

_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPMENT = ("dev", "devel", "develop", "development")


@dataclass
class Needs:
    """The keys of a repro that say what to install."""

    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    requirements: str | None = None
    requires: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.extras or self.groups or self.requirements or self.requires)

    def listed(self, folder: Path, declared: Declared) -> list[str]:
        """Return every requirement that these keys stand for."""
        return [
            *(text for extra in self.extras for text in declared.of_extra(extra, "the project")),
            *read_groups(folder, tuple(self.groups), str(folder)),
            *(_listed_in(folder / self.requirements) if self.requirements else ()),
            *self.requires,
        ]


def find_needs(folder: Path, declared: Declared, task: ProjectTask | None) -> Needs:
    """Take what the task installs and what is named for tests, or else for development."""
    needs = _of_task(folder, declared, task) if task else Needs()
    named = _named(folder, declared, _FOR_TESTS)
    # A script may install these by other means than the one line that was understood.
    needs.extras += (name for name in named.extras if name not in needs.extras)
    needs.groups += (name for name in named.groups if name not in needs.groups)
    return needs or named or _named(folder, declared, _FOR_DEVELOPMENT)


def _of_task(folder: Path, declared: Declared, task: ProjectTask) -> Needs:
    needs = Needs(
        [name for name in task.extras if name in declared.extras],
        [name for name in task.groups if name in group_names(folder)],
    )
    for line in task.requires:
        line = re.sub(r"\{toxinidir\}/?", "", line)
        if own := re.fullmatch(r"(?:-e *)?\.\[(.*)\]", line):
            needs.extras += [x for x in re.findall(r"[^\s,]+", own[1]) if x in declared.extras]
        elif file := re.fullmatch(r"-r *(\S+)", line):
            _add_file(needs, folder, Path(file[1]))
        elif re.match(r"\w", line) and "{" not in line:
            with suppress(ValueError):
                needs.requires.append(check_requirement(line))
    return needs


def _named(folder: Path, declared: Declared, names: Iterable[str]) -> Needs:
    needs = Needs(
        [name for name in declared.extras if name in names],
        [name for name in group_names(folder) if name in names],
    )
    if not needs:
        for path in (x.path for x in find_lists(folder) if x.kind is Kind.REQUIREMENTS):
            if len(path.parts) <= 2 and set(re.findall("[a-z]+", str(path))) & {*names}:
                _add_file(needs, folder, path)
                break
    return needs


def _add_file(needs: Needs, folder: Path, path: Path) -> None:
    # A compiled list pins for one Python, whereas its source suits every cell.
    path = source if (folder / (source := path.with_suffix(".in"))).is_file() else path
    if not (listed := _listed_in(folder / path)):
        return
    if needs.requirements:
        needs.requires += listed
    else:
        needs.requirements = str(path)


def _listed_in(file: Path) -> list[str]:
    try:
        return list(read_package_list(file).requirements)
    except InputError:
        return []
