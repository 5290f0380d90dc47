"""The output of `pip list --format=json` and `conda list --json`."""

import json

from repromatrix.package_lists.collector import Collector
from repromatrix.package_lists.conda_packages import CondaEntry, add_conda_packages
from repromatrix.package_lists.model import Place
from repromatrix.package_lists.pip_tables import add_installed

_FIX = "Give the whole output of `pip list --format=json`, or of `pip freeze`."


def read_json_list(text: str, name: str, collector: Collector) -> None:
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Place(name, getattr(error, "lineno", 1)).error(f"is not valid JSON. {_FIX}") from None
    if isinstance(rows, dict):  # micromamba's form
        rows = rows.get("packages")
    packages = []
    position, line = 0, 1
    for row in rows if isinstance(rows, list) else [None]:
        fields = row if isinstance(row, dict) else {}
        package, version = fields.get("name"), fields.get("version")
        if not (isinstance(package, str) and isinstance(version, str)):
            raise Place(name, line).error(f"is not a list of names and versions. {_FIX}")
        found = max(position, text.find('"name"', position))
        position, line = found + 1, line + text.count("\n", position, found)
        place, build = Place(name, line), str(fields.get("build_string", "pypi_0"))
        if build == "pypi_0":
            add_installed(
                package, version, fields.get("editable_project_location"), place, collector
            )
        else:
            packages.append(CondaEntry(package, f"=={version}", build, package, place))
    add_conda_packages(packages, collector)
