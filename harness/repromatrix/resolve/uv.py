"""Call uv with our settings and none of the user's."""

import os
import re
import sys
import tempfile
import threading
from dataclasses import dataclass
from email import message_from_string
from email.message import Message
from functools import cached_property
from pathlib import Path

from repromatrix.errors import HostError, InstallError
from repromatrix.resolve.target import macos_version
from repromatrix.resolve.uv_output import failure_in
from repromatrix.settings import Settings, Source
from repromatrix.system.git import git_variables
from repromatrix.system.process import Stop, run_program

_KEPT_UV_VARIABLES = re.compile(
    r"UV_(HTTP_|CONCURRENT_|INSECURE_HOST|KEYRING_|NATIVE_TLS|SYSTEM_CERTS|OFFLINE"
    r"|PYTHON_INSTALL_MIRROR|INDEX_\w+_(USERNAME|PASSWORD))"
)
_DROPPED_VARIABLES = ("UV_", "PIP_", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX")
_REQUESTED = re.compile(r"GET request for: (\S+)")
_TRACED = "uv_resolver=debug,uv_client::registry_client=debug"


@dataclass(frozen=True)
class Finished:
    """A call of uv that succeeded, or that failed through the packages' own fault."""

    output: str
    trace: str
    """Its standard error, with each step that the resolver took."""
    failure: InstallError | None


class Uv:
    def __init__(self, settings: Settings, stop: Stop) -> None:
        self._settings = settings
        self._stop = stop
        # A cluster run has dozens of jobs under way, all prepared on one login node.
        self._at_once = threading.Semaphore(min(os.cpu_count() or 1, 8) + 1)
        self.built_undated: dict[object, dict[tuple[str, str], str]] = {}
        """For each Python and date, the metadata of the sources that only today's tools build."""
        self.tried_builds: dict[object, bool] = {}
        """For each Python, date and source archive, whether it builds."""

    def run(self, *words: str | Path, cwd: Path | None = None, private_cache: bool = False) -> str:
        """Run uv, and return its standard output."""
        flags = ["--no-cache"] if private_cache else []
        done = self.trace(*flags, *words, cwd=cwd)
        if done.failure:
            raise done.failure
        return done.output

    def trace(self, *words: str | Path, cwd: Path | None = None) -> Finished:
        """Run uv, and raise only for what is not the packages' fault."""
        with self._at_once:
            done = run_program([*_uv(), *words], self._stop, self._environment(), cwd)
        failure = failure_in(done.stderr, has_failed=bool(done.returncode))
        return Finished(done.stdout, done.stderr, failure)

    def metadata_of(self, requirement: str, python: str | Path, *flags: str) -> Message:
        """Return a package's metadata. A source archive is built, by default with today's tools."""
        with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
            wanted = ("--no-deps", f"--target={folder}", f"--python={python}", requirement)
            self.run("pip", "install", *flags, *wanted)
            text = next(Path(folder).glob("*.dist-info/METADATA")).read_text("utf-8", "replace")
        return message_from_string(text)

    @cached_property
    def torch_indexes(self) -> str:
        """The folder of torch's own indexes, from where uv would look. Nothing is fetched."""
        with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
            Path(folder, "wanted.txt").write_text("torch", "utf-8")
            argv = [*_uv(), "--offline", "--no-cache", "pip", "compile", "wanted.txt"]
            argv += [f"--python={sys.executable}", "--torch-backend=cpu"]
            env = self._environment() | {"RUST_LOG": "uv_client=debug"}
            said = run_program(argv, self._stop, env, Path(folder)).stderr
        if not (found := _REQUESTED.search(said)):
            raise HostError("uv did not say where it looks for torch")
        return found[1].rstrip("/").rsplit("/", 2)[0]

    def _environment(self) -> dict[str, str]:
        env = {
            name: value
            for name, value in git_variables().items()
            if _KEPT_UV_VARIABLES.match(name) or not name.startswith(_DROPPED_VARIABLES)
        }
        env["UV_CACHE_DIR"] = str(self._settings.cache / "uv")
        env["UV_PYTHON_INSTALL_DIR"] = str(self._settings.cache / "pythons")
        env["UV_PYTHON_DOWNLOADS"] = "manual"
        env["UV_NO_WRAP"] = "1"
        env["RUST_LOG"] = _TRACED
        if not self._settings.allows(Source.GIT):
            # Any package's metadata may name a repository.
            env |= {"GIT_ALLOW_PROTOCOL": "file", "UV_NO_GITHUB_FAST_PATH": "1"}
        if macos := macos_version():
            env["MACOSX_DEPLOYMENT_TARGET"] = macos  # or else uv locks for macOS 13
        if self._settings.index:
            env["UV_DEFAULT_INDEX"] = self._settings.index
        if self._settings.ca_bundle:
            env["SSL_CERT_FILE"] = str(self._settings.ca_bundle)
        return env


def _uv() -> list[str]:
    from uv import find_uv_bin  # an existing environment is run in with no uv at all

    return [find_uv_bin(), "--no-config", "--color=never", "--no-progress"]
