"""Print one line of JSON that describes this Python and its installed packages."""

from __future__ import annotations

import glob
import json
import os
import sys
from email.parser import BytesHeaderParser
from urllib.parse import unquote, urlparse


def metadata_folders() -> list[str]:
    return [
        path
        for folder in filter(None, sys.path)
        for pattern in ("*.dist-info", "*.egg-info", "EGG-INFO")
        for path in sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))
    ]


def name_and_version(folder: str) -> list[str] | None:
    for path in (os.path.join(folder, "METADATA"), os.path.join(folder, "PKG-INFO"), folder):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                headers = BytesHeaderParser().parse(file)
            if headers["Name"] and headers["Version"]:
                return [str(headers["Name"]), str(headers["Version"])]
    return None


def editable_folder(folder: str) -> str | None:
    try:
        with open(os.path.join(folder, "direct_url.json"), "rb") as file:
            origin = json.load(file)
        return (
            str(unquote(urlparse(origin["url"]).path)) if origin["dir_info"]["editable"] else None
        )
    except (OSError, ValueError, KeyError):
        return None


def main() -> None:
    folders = metadata_folders()
    description = {
        "python": sys.executable,
        "version": "{}.{}.{}".format(*sys.version_info),
        "prefix": sys.prefix,
        "standard_library": os.path.dirname(os.__file__),
        "import_path": [entry for entry in sys.path if os.path.isdir(entry)],
        "packages": list(filter(None, map(name_and_version, folders))),
        "editable": list(filter(None, map(editable_folder, folders))),
    }
    print("repromatrix:", json.dumps(description))


if __name__ == "__main__":
    main()
