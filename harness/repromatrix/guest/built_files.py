"""Give the working copy what the project's build generated, as a build in a checkout would.

Tests often import the project from its source, which lacks its `_version.py` and its extensions.
"""

from __future__ import annotations

import csv
import glob
import json
import os
import shutil

from .lazy_copy import ENTERED, LazyCopy


def add_built_files(prefix: str, project: str, copy: LazyCopy) -> None:
    """Copy into the project's packages each installed file that they lack."""
    pattern = f"{glob.escape(prefix)}/lib/python*/site-packages/*.dist-info/direct_url.json"
    for info in (os.path.dirname(path) for path in glob.glob(pattern) if _is_the_project(path)):
        with open(f"{info}/RECORD", encoding="utf-8", newline="") as file:
            names = [row[0] for row in csv.reader(file) if _is_in_a_package(row[0])]
        for home in ("", "src/"):
            missing = {x for x in names if _is_missing(project, home + x, copy)}
            packages = {
                x.partition("/")[0] for x in names if x.endswith(".py") and x not in missing
            }
            for name in (x for x in missing if x.partition("/")[0] in packages):
                target = f"{project}/{home}{name}"
                os.makedirs(os.path.dirname(target), exist_ok=True)
                shutil.copy(f"{os.path.dirname(info)}/{name}", target)


def _is_the_project(origin: str) -> bool:
    with open(origin, encoding="utf-8") as file:
        return bool(json.load(file).get("url", "").endswith("/project"))


def _is_in_a_package(name: str) -> bool:
    top, _, rest = name.partition("/")
    return bool(rest) and top.isidentifier() and "__pycache__" not in rest


def _is_missing(folder: str, name: str, copy: LazyCopy) -> bool:
    """Tell whether the user lacks a file, though the copy may not have come to it yet."""
    for part in name.split("/"):
        copy.need(folder, ENTERED)
        if os.path.islink(folder) or os.path.ismount(folder):  # it may be the user's own data
            return False
        folder = f"{folder}/{part}"
        if folder not in copy.levels:
            return True
    return False
