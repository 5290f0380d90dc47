"""Read pixi's manifest and lock, for its default environment on x86-64 Linux."""

import tempfile
from pathlib import Path

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda import CondaEntry, add_conda_packages, parse_spec
from repromatrix.package_lists.model import ListText
from repromatrix.package_lists.pipenv import add_packages
from repromatrix.package_lists.tables import CONDA_ARCHIVE
from repromatrix.package_lists.toml_document import Table
from repromatrix.resolve.addresses import WEB

_PLATFORM = "linux-64"
_TARGETS = ("unix", "linux", _PLATFORM)


def is_manifest(root: Table) -> bool:
    about = root.table("workspace") or root.table("project")
    return "channels" in about or "pypi-dependencies" in root


def read_manifest(root: Table, collector: Collector) -> None:
    """Read pixi.toml, or the table `tool.pixi` of a pyproject.toml."""
    default = root.table("environments").get("default", [])
    chosen = default.get("features", []) if isinstance(default, dict) else default
    wanted = [root]
    for name, given in root.table("feature").items():
        feature = root.as_table(given, name)
        if name in root.checked(chosen, list, "default"):
            wanted.append(feature)
        else:
            collector.skip(name, "is an optional feature", root.place(f"feature.{name}"))
            _read_features([feature], collector.group())
    _read_features(wanted, collector)


def _read_features(features: list[Table], collector: Collector) -> None:
    conda, pypi = Table({}, features[0].source), Table({}, features[0].source)
    for feature in features:
        for table in (feature, *(feature.table(f"target.{x}") for x in _TARGETS)):
            conda.update(table.table("dependencies"))
            pypi.update(table.table("pypi-dependencies"))
        options = feature.table("pypi-options")
        for url in (options.text("index-url"), *options.texts("extra-index-urls")):
            collector.add_source(url, options.place(url), is_index=True)
        for links in options.tables("find-links"):
            url = links.text("url") or links.text("path")
            collector.add_source(url, options.place(url), is_index=False)
    add_packages(pypi, collector)
    packages = []
    for name, given in conda.items():
        with collector.entry():
            keys = conda.as_package(given, name)
            spec = f"{name} {keys.text('version') or '*'} {keys.text('build')}"
            packages.append(parse_spec(spec.strip(), conda.place_of_key(name)))
    add_conda_packages(packages, collector)


def read_lock(source: ListText, collector: Collector) -> None:
    # rattler is slow to import, and most lists are not pixi's.
    from rattler import LockFile, PypiLockedPackage
    from rattler.exceptions import ParseCondaLockError

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pixi.lock")
        path.write_text(source.text, "utf-8", errors="replace")
        try:
            environment = dict(LockFile.from_path(path).environments()).get("default")
        except ParseCondaLockError:
            raise source.at(1).error(
                "is not a lock that pixi could read. Give pixi.toml, or `pip freeze`'s output."
            ) from None
    platforms = [x for x in environment.platforms() if x.name == _PLATFORM] if environment else []
    if not (environment and platforms):
        raise source.at(1).error(
            f"has no default environment for {_PLATFORM}. Add that platform, and lock it again."
        )
    places = {line.rpartition(" ")[2]: place for place, line in source.lines()}
    packages = []
    for package in environment.packages(platforms[0]) or ():
        name, location = package.name, package.location
        place = places.get(location, source.at(1))
        if isinstance(package, PypiLockedPackage) and location.startswith(WEB):
            collector.add(f"{name}=={package.version}", place)
        elif isinstance(package, PypiLockedPackage):
            address, _, commit = location.removeprefix("direct+").partition("#")
            if address.startswith("git+") and commit:
                address = f"{address.partition('?')[0]}@{commit}"
            collector.add_location(name, f"{name} @ {address}", place)
        elif archive := CONDA_ARCHIVE.search(location[-500:]):
            _, version, build = archive.groups()
            packages.append(CondaEntry(name, f"=={version}", build, f"{name} {version}", place))
        else:
            collector.skip(name, "is built from source by pixi", place)
    add_conda_packages(packages, collector)
