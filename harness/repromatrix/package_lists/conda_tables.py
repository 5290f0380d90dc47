"""The output of `conda list`, also with `--export` or `--explicit`, and of `micromamba list`."""

import re
from collections.abc import Iterator

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda_packages import CondaEntry, add_conda_packages
from repromatrix.package_lists.model import Place, quoted
from repromatrix.package_lists.pip_tables import add_installed

HEADING = re.compile(
    r"(?<!\S)Name[ \t]++Version[ \t]++Build(?:[ \t]++Channel)?(?!\S)", re.IGNORECASE
)
ROW = re.compile(
    r"^[ \t]*+(?:@EXPLICIT|[\w.-]++=\d[^=\s]*+=\w"
    r"|[\w.-]++[ \t]++\d\S*+[ \t]++(?:[\w.]*_\d++|py\w++|h[0-9a-f]{7})"
    r"(?:[ \t]++[^\d\s]\S*+)?[ \t]*+$)",
    re.IGNORECASE | re.MULTILINE,
)

_ARCHIVE = re.compile(r"/([^/]+)-([^-/]+)-([^-/]+)\.(?:conda|tar\.bz2)(?:#\S*)?$")


def read_conda_table(text: str, name: str, collector: Collector) -> None:
    packages = []
    for number, line in enumerate(text.split("\n"), start=1):
        place = Place(name, number)
        if heading := HEADING.search(line):
            line = line[heading.end() :]
        elif line.lstrip().lower().startswith(("#", "@explicit", "packages in environment")):
            continue
        for package, version, build, channel in _rows(line.strip(" \t─-").split(), place):
            if channel == "<develop>" or build == "dev_0":
                add_installed(package, version, "<develop>", place, collector)
            elif build.lower() in ("pypi_0", "<pip>"):
                add_installed(package, version, None, place, collector)
            else:
                row = f"{package} {version}"
                packages.append(
                    CondaEntry(package.lower(), f"=={version}", build.lower(), row, place)
                )
    add_conda_packages(packages, collector)


def _rows(words: list[str], place: Place) -> Iterator[tuple[str, str, str, str]]:
    """One line holds many rows where a web page has joined them."""

    def begins_row(index: int) -> bool:
        return index + 2 < len(words) and words[index + 1][0].isdigit()

    index = 0
    while index < len(words):
        word = words[index]
        if archive := _ARCHIVE.search(word[-500:]):
            cells, index = list(archive.groups()), index + 1
        elif word.count("=") == 2:
            cells, index = word.split("="), index + 1
        elif begins_row(index):
            cells, index = words[index : index + 3], index + 3
        else:
            cells = []
        if not (cells and all(cells) and re.fullmatch(r"\w[\w.-]*+", cells[0])):
            raise place.error(
                f"{quoted(word)} does not begin a name, version and build, as `conda list` prints "
                "them. Remove it, or paste the whole row."
            )
        channel = ""
        # The channel is blank for conda's default one.
        if cells[0] == word and index < len(words) and not begins_row(index):
            channel, index = words[index], index + 1
        yield cells[0], cells[1], cells[2], channel
