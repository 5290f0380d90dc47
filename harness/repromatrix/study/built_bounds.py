"""Learn from a project's build the bounds that its files do not state."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError, UnavailableError
from repromatrix.resolve.local import LocalFiles, all_files
from repromatrix.resolve.project import Declared, ProjectFiles, ask_the_build
from repromatrix.resolve.sources import Sources
from repromatrix.settings import Source
from repromatrix.study.model import Repro
from repromatrix.system.git import files_in_git


def declared_by_build(repro: Repro, sources: Sources, python: str | None) -> Declared:
    """Return what a build on this Python declares, or nothing if the files tell it all.

    A build that fails declares nothing here, since each of its cells will show that failure.
    """
    folder = repro.project
    if not (folder and repro.installs_project):
        return Declared()
    files = ProjectFiles.read(folder)
    if files.declared.is_static:
        return Declared()

    def build(_: bool) -> dict[str, Any]:
        path = sources.pythons.to_resolve_with(python).path if python else Path(sys.executable)
        declared = Declared()
        own = LocalFiles(lambda each: files_in_git(each) or all_files(each))
        with suppress(InstallError, UnavailableError), own.copied(folder) as copy:
            declared = ask_the_build(copy, path, sources.uv)
        return declared.model_dump(mode="json")

    # It is kept as a listing is, so that a run with no index still finds its stored cells.
    packaging = digest(repr(files.contents), python)[:8]
    name = f"the dependencies of {repro.name} ({packaging})"
    with suppress(HostError):
        return sources.listings.once(Source.INDEX, name, 0, build, Declared.model_validate)
    return Declared()
