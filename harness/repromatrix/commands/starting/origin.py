"""Say how another machine can install this same repromatrix: by a requirement, or from a wheel."""

import base64
import hashlib
import io
import re
import zipfile
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests

from repromatrix.inputs.git import Git
from repromatrix.package_lists.given import installed_from
from repromatrix.secrets.addresses import without_credentials, without_login
from repromatrix.settings import Settings, Source
from repromatrix.system.process import Stop

_PACKAGE = Path(__file__).parents[2]
_IN_A_CLONE = "harness/repromatrix"
_SSH = re.compile(r"^(?:ssh://git@([\w.-]+)/|git@([\w.-]+):/?)")


def public_requirement(installed: Distribution, settings: Settings) -> str | None:
    """Return a requirement that needs no login and no file of this machine, if there is one."""
    # Never the bare name: nothing records which index it came from, and on another it may be a
    # stranger's.
    address = installed_from(installed) or ""
    if address.startswith("file:"):
        found = _pushed_commit(Path(unquote(urlsplit(address).path)), settings)
        return found and f"repromatrix @ {found}"
    if not re.match(r"(git\+)?https?://", address) or without_credentials(address) != address:
        return None
    # Where the server cannot be asked, the address that worked for the user is the best guess.
    return None if _is_public(address, settings) is False else f"repromatrix @ {address}"


def _pushed_commit(clone: Path, settings: Settings) -> str | None:
    """Return the address of a clone's commit, if that is what runs and anyone can fetch it."""
    git = Git(settings.cache, Stop())
    remote = without_login(_SSH.sub(r"https://\1\2/", git.origin(clone)))
    if not (clone / ".git").exists() or not re.match("https?://", remote):
        return None
    is_pushed = git.query(clone, "for-each-ref", "--contains=HEAD", "refs/remotes/origin")
    is_edited = git.query(clone, "status", "--porcelain", "harness", "dockerfiles", "*.toml")
    if is_edited or not is_pushed or _package_files(clone / _IN_A_CLONE) != _package_files():
        return None
    address = f"git+{remote}@{git.commit(clone, 'HEAD')}"
    return address if _is_public(address, settings) else None


def _is_public(address: str, settings: Settings) -> bool | None:
    """Tell whether an address answers with no login. None means that it could not be asked."""
    is_git = address.startswith("git+")
    if not settings.allows(Source.GIT if is_git else Source.URLS):
        return None
    if is_git:
        repository = address.removeprefix("git+").rpartition("@")[0]
        address = f"{repository}/info/refs?service=git-upload-pack"
    try:
        # Any `auth` keeps requests from logging in with ~/.netrc.
        with requests.get(address, auth=lambda request: request, stream=True, timeout=10) as answer:
            return answer.ok
    except requests.RequestException:
        return None


def wheel_of(installed: Distribution) -> tuple[str, bytes]:
    """Return the name and content of a wheel of the code that is running."""
    stem = f"repromatrix-{installed.version}"
    files = {f"repromatrix/{name}": content for name, content in sorted(_package_files().items())}
    for name in ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_hash(content)},{len(content)}\n" for name, content in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            # A ZipInfo has a fixed date, so the same code gives the same wheel.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", wheel.getvalue()


def _package_files(package: Path = _PACKAGE) -> dict[str, bytes]:
    roots = {"": package}
    if not (package / "dockerfiles").is_dir():  # a clone has them at its top
        roots["dockerfiles"] = package.parents[1] / "dockerfiles"
    return {
        Path(prefix, path.relative_to(root)).as_posix(): path.read_bytes()
        for prefix, root in roots.items()
        for path in sorted(root.rglob("[!.]*"))
        # Bytecode holds the path of its source.
        if path.is_file() and "__pycache__" not in path.parts
    }


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
