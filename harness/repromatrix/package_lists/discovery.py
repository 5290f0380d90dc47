"""Name a folder of ours so that setuptools does not take it for one of the project's packages."""

from pathlib import Path

from repromatrix.resolve.project import ProjectFiles


def output_folder(name: str, home: Path = Path()) -> Path:
    """Return `home/name`, or `home/name.d` where a new folder of that name would break a build.

    setuptools passes over any folder with a dot in its name. One that is there is kept to.
    """
    plain, dotted = home / name, home / f"{name}.d"
    if dotted.is_dir():
        return dotted
    is_safe = plain.exists() or (home / "src").is_dir()
    return plain if is_safe or not ProjectFiles.read(home).discovers_packages else dotted
