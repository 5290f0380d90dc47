"""Read pixi's manifest and lock, for its default environment on x86-64 Linux."""

import tempfile
from pathlib import Path

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda import CondaEntry, add_conda_packages, parse_spec
from repromatrix.package_lists.model import SourceLine
from repromatrix.package_lists.pipenv import add_package
from repromatrix.package_lists.toml_document import Table, TomlFile

_PLATFORM = "linux-64"
_TARGETS = ("unix", "linux", _PLATFORM)


def is_manifest(file: TomlFile) -> bool:
    about = file.get(file.root, "workspace", dict) or file.get(file.root, "project", dict)
    return "channels" in about or "pypi-dependencies" in file.root


def read_manifest(file: TomlFile, root: Table, folder: Path | None, collector: Collector) -> None:
    """Read pixi.toml, or the table `tool.pixi` of a pyproject.toml."""
    default = file.get(root, "environments", dict).get("default", [])
    chosen = default.get("features", []) if isinstance(default, dict) else default
    wanted = [root]
    for name, given in file.get(root, "feature", dict).items():
        feature = file.checked(given, dict, name)
        if name in file.checked(chosen, list, "default"):
            wanted.append(feature)
        else:
            collector.skip(name, "is an optional feature", file.place(f"feature.{name}"))
            _read_features(file, [feature], folder, collector.optional(name, is_extra=False))
    _read_features(file, wanted, folder, collector)


def _read_features(
    file: TomlFile, features: list[Table], folder: Path | None, collector: Collector
) -> None:
    conda: Table = {}
    pypi: Table = {}
    for feature in features:
        for table in (feature, *(file.get(feature, f"target.{x}", dict) for x in _TARGETS)):
            conda |= file.get(table, "dependencies", dict)
            pypi |= file.get(table, "pypi-dependencies", dict)
        options = file.get(feature, "pypi-options", dict)
        more = file.each(options, "extra-index-urls", str)
        for url in (file.get(options, "index-url", str), *more):
            collector.add_source(url, file.place(url), folder, is_index=True)
        for links in file.each(options, "find-links", dict):
            url = file.get(links, "url", str) or file.get(links, "path", str)
            collector.add_source(url, file.place(url), folder, is_index=False)
    for name, given in pypi.items():
        add_package(name, given, file.place_of_key(name), folder, collector)
    packages = []
    for name, given in conda.items():
        with collector.entry():
            keys = file.checked({"version": given} if isinstance(given, str) else given, dict, name)
            spec = f"{name} {file.get(keys, 'version', str) or '*'} {file.get(keys, 'build', str)}"
            packages.append(parse_spec(spec.strip(), file.place_of_key(name)))
    add_conda_packages(packages, collector)


def read_lock(text: str, name: str, folder: Path | None, collector: Collector) -> None:
    # rattler is slow to import, and most lists are not pixi's.
    from rattler import LockFile, PypiLockedPackage
    from rattler.exceptions import ParseCondaLockError

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pixi.lock")
        path.write_text(text, "utf-8", errors="replace")
        try:
            environment = dict(LockFile.from_path(path).environments()).get("default")
        except ParseCondaLockError:
            raise SourceLine(name, 1).error(
                "is not a lock that pixi could read. Give pixi.toml, or `pip freeze`'s output."
            ) from None
    platforms = [x for x in environment.platforms() if x.name == _PLATFORM] if environment else []
    if not (environment and platforms):
        raise SourceLine(name, 1).error(
            f"has no default environment for {_PLATFORM}. Add that platform, and lock it again."
        )
    lines = {line.rpartition(" ")[2]: number for number, line in enumerate(text.split("\n"), 1)}
    packages = []
    for package in environment.packages(platforms[0]) or ():
        location = package.location
        place = SourceLine(name, lines.get(location, 1))
        if not isinstance(package, PypiLockedPackage):
            if location.endswith((".conda", ".tar.bz2")) and location.count("-") > 1:
                _, version, build = location.removesuffix(".tar.bz2").rsplit("-", 2)
                row, build = f"{package.name} {version}", build.removesuffix(".conda")
                packages.append(CondaEntry(package.name, f"=={version}", build, row, place))
            else:
                collector.skip(package.name, "is built from source by pixi", place)
        elif location.startswith(("http://", "https://")):
            collector.add(f"{package.name}=={package.version}", place)
        else:
            address, _, commit = location.removeprefix("direct+").partition("#")
            if address.startswith("git+") and commit:
                address = f"{address.partition('?')[0]}@{commit}"
            collector.add_location(package.name, f"{package.name} @ {address}", place, folder)
    add_conda_packages(packages, collector)
