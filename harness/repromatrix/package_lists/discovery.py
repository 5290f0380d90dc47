"""Name a folder of ours so that setuptools does not take it for one of the project's packages."""

import ast
import configparser
import tomllib
import warnings
from pathlib import Path

from repromatrix.errors import InputError
from repromatrix.package_lists.repository import is_installable
from repromatrix.system.textfile import read_text

_NAMING_KEYS = {"packages", "py_modules", "py-modules"}


def output_folder(name: str, home: Path = Path()) -> Path:
    """Return `home/name`, or `home/name.d` where a new folder of that name would break a build.

    setuptools passes over any folder with a dot in its name. One that is there is kept to.
    """
    plain, dotted = home / name, home / f"{name}.d"
    is_dotted = dotted.is_dir() or (not plain.exists() and _takes_every_folder(home))
    return dotted if is_dotted else plain


def _takes_every_folder(project: Path) -> bool:
    """Tell whether setuptools would find a project's packages by its flat-layout discovery."""

    def text(name: str) -> str:
        return read_text(project / name) if (project / name).is_file() else ""

    if (project / "src").is_dir():
        return False
    config = configparser.RawConfigParser()
    try:
        tables = tomllib.loads(text("pyproject.toml"))
        backend = tables.get("build-system", {}).get("build-backend", "setuptools")
        config.read_string(text("setup.cfg"))
        with warnings.catch_warnings(action="ignore"):
            nodes = ast.walk(ast.parse(text("setup.py")))
        keys = {
            *tables.get("tool", {}).get("setuptools", ()),
            *(config["options"] if config.has_section("options") else ()),
            *(node.arg for node in nodes if isinstance(node, ast.keyword)),
        }
        is_setuptools = "setuptools" in backend
    except (InputError, ValueError, SyntaxError, TypeError, AttributeError, configparser.Error):
        return False  # it does not build as it is
    is_package = is_installable(tables) or bool(text("setup.py"))
    return is_package and is_setuptools and keys.isdisjoint(_NAMING_KEYS)
