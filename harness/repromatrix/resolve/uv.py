"""Call uv with our settings and none of the user's, and say whose fault a failure is."""

import os
import re
import tempfile
import threading
from email import message_from_string
from email.message import Message
from pathlib import Path

from repromatrix.errors import HostError, InstallError, RepromatrixError, UnavailableError
from repromatrix.settings import Settings
from repromatrix.system.process import Stop, run_program

_KEPT_UV_VARIABLES = re.compile(
    r"UV_(HTTP_|CONCURRENT_|INSECURE_HOST|KEYRING_|NATIVE_TLS|SYSTEM_CERTS|OFFLINE"
    r"|PYTHON_INSTALL_MIRROR|INDEX_\w+_(USERNAME|PASSWORD))"
)
_DROPPED_VARIABLES = ("UV_", "PIP_", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX")
_HOST_FAULTS = re.compile(
    r"No space left on device|Disk quota exceeded|Read-only file system|Input/output error"
    r"|Failed to fetch|error sending request|Request failed after|operation timed out"
    r"|Network connectivity is disabled|network was disabled|could not be queried"
    r"|Temporary failure in name resolution|Cannot allocate memory|signal: 9|Hash mismatch"
)
_LACKS_TOOLCHAIN = re.compile(
    r"command '\S+' failed: No such file|unable to execute '|Python\.h: No such file"
    r"|can't find Rust compiler|No CMAKE_C(XX)?_COMPILER could be found|Unknown compiler\(s\)"
)
_PACKAGE_FAULTS = re.compile(
    r"No solution found|Failed to build|build backend returned an error|conflicting URLs"
)
_BUILD_ERROR = re.compile(r"^ +(?:error: |(?=\w+(?:Error|Exception): ))(.+)", re.MULTILINE)


class Uv:
    def __init__(self, settings: Settings, stop: Stop) -> None:
        self._settings = settings
        self._stop = stop
        # A cluster run has dozens of jobs under way, all prepared on one login node.
        self._at_once = threading.Semaphore(min(os.cpu_count() or 1, 8) + 1)

    def run(self, *words: str | Path, cwd: Path | None = None, private_cache: bool = False) -> str:
        """Run uv, and return its standard output."""
        from uv import find_uv_bin  # an existing environment is run in with no uv at all

        argv = [find_uv_bin(), "--no-config", "--color=never", "--no-progress", *words]
        env = self._environment()
        if private_cache:
            env["UV_NO_CACHE"] = "1"
        with self._at_once:
            done = run_program(argv, self._stop, env, cwd)
        if done.returncode:
            raise blame_failure(done.stderr)
        return done.stdout

    def metadata(self, name: str, version: str, python: str | Path) -> Message:
        """Return a release's metadata. A source archive is built with today's tools."""
        with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
            wanted = ("--no-deps", f"--target={folder}", f"--python={python}", f"{name}=={version}")
            self.run("pip", "install", *wanted)
            text = next(Path(folder).glob("*.dist-info/METADATA")).read_text("utf-8", "replace")
        return message_from_string(text)

    def _environment(self) -> dict[str, str]:
        env = {
            name: value
            for name, value in os.environ.items()
            if _KEPT_UV_VARIABLES.match(name) or not name.startswith(_DROPPED_VARIABLES)
        }
        env["UV_CACHE_DIR"] = str(self._settings.cache / "uv")
        env["UV_PYTHON_INSTALL_DIR"] = str(self._settings.cache / "pythons")
        env["UV_PYTHON_DOWNLOADS"] = "manual"
        env["UV_NO_WRAP"] = "1"
        if self._settings.index:
            env["UV_DEFAULT_INDEX"] = self._settings.index
        if self._settings.ca_bundle:
            env["SSL_CERT_FILE"] = str(self._settings.ca_bundle)
        return env


def blame_failure(output: str) -> RepromatrixError:
    """Return the error for a failure of uv. It is the host's unless the text blames a package."""
    summary = summarize(output)
    if _LACKS_TOOLCHAIN.search(output):
        remedy = "install a compiler and Python's headers, or list them under `apt` for Docker"
        return UnavailableError(f"{summary.partition(':')[0]}, for want of a build tool; {remedy}")
    if _PACKAGE_FAULTS.search(output) and not _HOST_FAULTS.search(output):
        return InstallError(summary, output)
    return HostError(f"{summary}. Check the network, the disk and the setting index, then rerun.")


def summarize(output: str) -> str:
    start = output.rfind("\nerror: ") + 1 if not output.startswith("error: ") else 0
    explanation = output[start:].split("\n\n")[0]
    text = " ".join(explanation.replace("  cause: ", ": ").split()).replace(" : ", ": ")
    text = re.sub(r"(?<=\w)\{[^{}]*(?:==|!=|<|>)[^{}]*\}", "", text)  # markers bury the point
    text = text.removeprefix("error: ").removeprefix("No solution found when resolving ")
    text = text.replace("dependencies: ", "the packages conflict. ", 1)
    text = re.sub(r" @ file://[^`]+", "", text)  # a project is built in a temporary copy
    if said := _BUILD_ERROR.findall(output[start:]):
        text = re.sub(r"The build backend returned an error.*", lambda _: said[-1], text)
    return text.rstrip(".")[:1500] or "uv failed and said nothing"
