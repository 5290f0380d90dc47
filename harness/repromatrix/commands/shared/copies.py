"""Copy a user's files to where they will be published, and leave out the private ones."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from repromatrix.errors import HostError
from repromatrix.report.redact import Redactor
from repromatrix.resolve.git_versions import GIT, STAND_IN
from repromatrix.study.model import Repro
from repromatrix.study.source_release import split_release
from repromatrix.system.git import run_git

_SECRET_PATH = re.compile(
    r"(?:^|/)(?:"
    r"\.(?:ssh|aws|azure|gnupg|kube|docker|secrets)/.+|secrets/(?!.*\.py$).+"
    r"|\.env(?:rc|[._-](?!example$|sample$|template$)[^/]+)?|[._]netrc"
    r"|\.(?:pypirc|npmrc|pgpass|git-credentials|htpasswd|s3cfg|boto)|id_(?:rsa|dsa|ecdsa|ed25519)"
    r"|[^/]+\.(?:env|key|p12|pfx|jks|keystore|kdbx|ppk|token|secret|tfvars|tfstate)"
    r"|(?:[^/]*[._-])?(?:secrets?|credentials?|passwords?|token|api[_-]?keys?)"
    r"(?:\.(?:txt|json|ya?ml|toml|ini|cfg|conf|sh))?"
    r"|(?:secrets|credentials)\.py|(?:kaggle|kubeconfig|client_secret[^/]*|service[_-]account[^/]*)\.json"
    r")$",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?:\s|\\n)+\w")


@dataclass(frozen=True)
class Original:
    """The user's folder that a snapshot was taken of."""

    folder: Path
    patterns: Collection[str] = ()
    """The repro's `files`, where they start from this folder."""
    script: str | None = None
    heeds_git: bool = True
    release: Path | None = None
    """The folder of a source release. Its files are already published, and none is the user's."""


def release_folder(repro: Repro) -> Path | None:
    """Return the folder of the repro's project, if that is a source release."""
    is_release = repro.project and split_release(repro.spec.project or "", repro.folder)
    return repro.project.resolve() if repro.project and is_release else None


def files_in(folder: Path) -> Iterator[str]:
    """List the files and links under a folder."""
    for path in sorted(folder.rglob("*")):
        if path.is_symlink() or path.is_file():
            yield str(path.relative_to(folder))


class _Privacy:
    """Decides which of a snapshot's files are the user's to keep."""

    def __init__(self, original: Original, names: Collection[str]) -> None:
        self._script = original.script
        self._folder = folder = original.folder.resolve()
        self._matched = {path for pattern in original.patterns for path in folder.glob(pattern)}
        # A folder or a bare wildcard asks for data, but does not name a secret that lies among it.
        naming = (pattern for pattern in original.patterns if Path(pattern).name.strip("*."))
        self._named = {path for pattern in naming for path in folder.glob(pattern)}
        # A link stands for both itself and its target.
        self._places = places = {
            x: {(folder / x).parent.resolve() / Path(x).name, (folder / x).resolve()} for x in names
        }
        release = original.release
        self.published = {
            x for x in names if release and all(p.is_relative_to(release) for p in places[x])
        }
        own = {place for name in names if name not in self.published for place in places[name]}
        self._ignored = _ignored_by_git(own) if original.heeds_git else set()

    def why_private(self, name: str, content: bytes) -> str | None:
        path, places = self._folder / name, self._places[name]
        if name == self._script or path in self._named or name in self.published:
            return None
        spellings = {name, *(os.path.relpath(place, self._folder) for place in places)}
        if places & self._ignored and not self._matched.intersection([path, *path.parents]):
            return "git ignores it"
        if any(map(_SECRET_PATH.search, spellings)) or _PRIVATE_KEY.search(content):
            return "it looks like a secret"
        return None

    def is_asked_for(self, folder: Path) -> bool:
        """Tell whether the repro's `files` match anything in a folder of the snapshot."""
        return any(each.is_relative_to(self._folder / folder) for each in self._matched)


def copy_redacted(
    snapshot: Path, original: Original, copy: Path, redactor: Redactor
) -> tuple[list[str], dict[str, str]]:
    """Copy a snapshot, less what git ignores or what looks like a secret, unless that is named.

    Return the files that lost private values, and the reason for each that was left out.
    """
    names = [name for name in files_in(snapshot) if GIT not in name.split("/")]
    privacy, changed, left_out = _Privacy(original, names), [], {}
    copy.mkdir(parents=True, exist_ok=True)
    for path in snapshot.rglob("*"):
        place = path.relative_to(snapshot)
        if path.name == GIT and path.is_dir():
            # A history is not ours to publish, so only the version that it gives is kept.
            if (path / STAND_IN).is_file():
                (copy / place.parent).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path / STAND_IN, copy / place.parent / STAND_IN)
            if privacy.is_asked_for(place):
                left_out[str(place)] = "it is the repository's history"
        elif GIT in place.parts or path.is_symlink():
            continue
        elif path.is_dir() and not any(path.iterdir()):
            (copy / place).mkdir(parents=True, exist_ok=True)
    for name in names:
        source, target = snapshot / name, copy / name
        content = b"" if source.is_symlink() else source.read_bytes()
        if reason := privacy.why_private(name, content):
            left_out[name] = reason
        elif (redacted := content if name in privacy.published else redactor.file(content)) is None:
            left_out[name] = "it is binary, and holds the value of a secret"
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_symlink():
                target.symlink_to(os.readlink(source))
                continue
            target.write_bytes(redacted)
            shutil.copymode(source, target)
            if redacted != content:
                changed.append(name)
    return changed, left_out


def _ignored_by_git(paths: Iterable[Path]) -> set[Path]:
    by_repository = defaultdict(list)
    for path in paths:
        if root := next((each for each in path.parents if (each / ".git").exists()), None):
            by_repository[root].append(f"./{path.relative_to(root)}")
    ignored = set()
    for root, names in by_repository.items():
        if not shutil.which("git"):
            raise HostError(f"{root} is a git repository. Install git, to tell what it ignores.")
        try:
            found = run_git(root, "check-ignore", "-z", "--stdin", text="\0".join(names), ok=(0, 1))
        except HostError as error:
            raise HostError(f"git cannot tell what {root} ignores ({error}). Mend that.") from None
        ignored |= {root / name for name in found.split("\0") if name}
    return ignored
