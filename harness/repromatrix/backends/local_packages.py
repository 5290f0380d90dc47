"""Put the packages that a lock takes from this machine beside its requirements file."""

from pathlib import Path

from repromatrix.backends.protocol import BackendContext, BuildSpec
from repromatrix.errors import HostError
from repromatrix.inputs.git import Git
from repromatrix.resolve.addresses import local_path, shown
from repromatrix.resolve.local import LocalFiles
from repromatrix.resolve.lock import Locked


def copy_local_packages(spec: BuildSpec, folder: Path, context: BackendContext) -> None:
    files = LocalFiles(context.list_project)
    for package in (each for each in spec.lock.packages if each.is_local):
        destination = folder.joinpath(*Path(package.url or "").parts[:3])
        if package.is_git:
            _export_commit(package, destination, folder, context)
            continue
        path = package.local_origin(spec.project.path if spec.project else None)
        if not path or files.copy(path, destination) != package.content_key:
            raise HostError(f"{package.name} was changed or removed during this run; rerun")


def _export_commit(
    package: Locked, destination: Path, folder: Path, context: BackendContext
) -> None:
    repository, commit = local_path(package.origin or "") or Path(), package.content_key
    try:
        Git(context.settings.cache, context.stop).export(repository, commit, destination)
    except (HostError, OSError):
        raise HostError(
            f"{shown(repository.as_uri())} no longer has the locked commit {commit}; "
            "--refresh locks it again"
        ) from None
    destination.with_name(f"{destination.name}.index").unlink()
    # Tools that read a version from git fall back on this, and the copy has no history.
    metadata = folder / (package.url or "") / "PKG-INFO"
    if not metadata.exists():
        text = f"Metadata-Version: 1.0\nName: {package.name}\nVersion: {package.version}\n"
        metadata.write_text(text, "utf-8")
