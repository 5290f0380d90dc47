"""Install a candidate, the folder, wheel or git URL on an axis, whatever range others ask for."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path

from packaging.utils import canonicalize_name

from repromatrix.resolve.environment import (
    EnvironmentSpec,
    applying_to,
    exact_version,
    name_of,
    parse,
    with_version,
)
from repromatrix.resolve.local import IN_PROJECT
from repromatrix.resolve.lock import Locked, LockRequest
from repromatrix.resolve.target import Target
from repromatrix.resolve.uv import Uv

_DEPENDENCY = re.compile(
    r"Adding transitive dependency for ([\w.-]+)(?:\[([\w.-]+)\])?\S*: ([\w.-]+)"
)


def with_candidates(
    spec: EnvironmentSpec, urls: Mapping[str, str], target: Target, own: EnvironmentSpec
) -> tuple[EnvironmentSpec, tuple[str, ...]]:
    """Return the spec that installs these addresses, and what it had asked of their packages.

    `own` is the repro's spec. A pin that it lacks is there for a framework's stack, and stays.
    """
    lists = (*spec.requires, *spec.no_deps, *spec.constraints, *spec.declared)
    asked = [text for text in applying_to(target, lists) if name_of(text) in urls]
    stack_pins = [x for x in asked if exact_version(x) and x in {*spec.requires} - {*own.requires}]
    lines = [_with_extras(f"{name} @ {url}", asked) for name, url in urls.items()]
    alone = set(map(name_of, spec.no_deps))

    def others(texts: Sequence[str]) -> list[str]:
        return [text for text in texts if name_of(text) not in urls]

    spec = replace(
        spec,
        requires=(
            *(line for line in lines if name_of(line) not in alone),
            *others(spec.requires),
            *stack_pins,
        ),
        no_deps=(*(line for line in lines if name_of(line) in alone), *others(spec.no_deps)),
        constraints=tuple(others(spec.constraints)),
        # Otherwise the resolver would go back to some old dependent that happens to have no bound.
        overrides=(*lines, *others(spec.overrides)),
    )
    return spec, tuple(dict.fromkeys((*urls, *(x for x in asked if x not in stack_pins))))


def _with_extras(line: str, asked: Sequence[str]) -> str:
    """Add to `name @ URL` the extras that are asked of it, which an override would drop."""
    name = name_of(line)
    extras = {x for text in (line, *asked) if name_of(text) == name for x in parse(text).extras}
    bare = with_version(f"{name}[{','.join(extras)}]", None)
    return f"{bare} @ {parse(line).url}"


class Candidates:
    """What a lock's packages ask of its candidates, which the overrides keep uv from seeing."""

    def __init__(self, request: LockRequest, uv: Uv, python: Path) -> None:
        self._request = request
        self._uv = uv
        self._python = python
        self._names = set(map(name_of, request.candidates))
        self._requirements_of = cache(self._read_requirements)
        self._asked: list[tuple[str, str]] = []
        """Each dependent, with its requirement."""
        self.overrides = request.overrides

    def learn(self, packages: Sequence[Locked], trace: str) -> bool:
        """Take in a resolution, and tell whether it must be made again with further extras."""
        uses = [(who, x) for who, x, what in _DEPENDENCY.findall(trace) if what in self._names]
        self._asked = [
            (f"{package.name} {package.version}", text)
            for package in packages
            for extra in sorted({extra for who, extra in uses if who == package.name})
            for text in applying_to(self._request.target, self._requirements_of(package), extra)
        ]
        before, asked = self.overrides, [text for _, text in self._asked]
        self.overrides = tuple(
            _with_extras(x, asked) if name_of(x) in self._names and parse(x).url else x
            for x in before
        )
        return self.overrides != before

    def notes(self, packages: Mapping[str, Locked]) -> list[str]:
        """Name each range that was set aside, since a candidate's version is outside it."""
        notes = []
        for who, text in (*(("the repro", x) for x in self._request.candidates), *self._asked):
            found, span = packages.get(name_of(text)), parse(text).specifier
            if found and not span.contains(found.version, prereleases=True):
                wanted = f"{who} asks for {found.name}{span}"
                notes.append(f"{found.name} {found.version} is installed, though {wanted}")
        return list(dict.fromkeys(notes))

    def _read_requirements(self, package: Locked) -> list[str]:
        """Return what a package's own metadata asks of the candidates."""
        target = self._request.target
        flags = (f"--python-version={target.python}", f"--python-platform={target.platform}")
        wanted = package.origin or f"{package.name}=={package.version}"
        if wanted.startswith(IN_PROJECT):
            return []
        path = package.local_origin(None)
        with self._request.files.copied(path) if path and path.is_dir() else nullcontext() as copy:
            metadata = self._uv.metadata_of(str(copy or wanted), self._python, *flags)
        texts = metadata.get_all("Requires-Dist", [])
        return [x for x in texts if canonicalize_name(re.split(r"[^\w.-]", x)[0]) in self._names]
