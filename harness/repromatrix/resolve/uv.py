"""Call uv with our settings and none of the user's, and say whose fault a failure is."""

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

from repromatrix.errors import HostError, InstallError, RepromatrixError, UnavailableError
from repromatrix.resolve.addresses import shown
from repromatrix.resolve.target import macos_version
from repromatrix.secrets.addresses import without_credentials
from repromatrix.settings import Settings, Source, missing_source
from repromatrix.system.process import Stop, run_program

_KEPT_UV_VARIABLES = re.compile(
    r"UV_(HTTP_|CONCURRENT_|INSECURE_HOST|KEYRING_|NATIVE_TLS|SYSTEM_CERTS|OFFLINE"
    r"|PYTHON_INSTALL_MIRROR|INDEX_\w+_(USERNAME|PASSWORD))"
)
_DROPPED_VARIABLES = ("UV_", "PIP_", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX")
_SET_IN_A_GIT_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_HOST_FAULTS = re.compile(
    r"No space left on device|Disk quota exceeded|Read-only file system|Input/output error"
    r"|Failed to fetch|error sending request|Request failed after|operation timed out"
    r"|Network connectivity is disabled|network was disabled|could not be queried"
    r"|Temporary failure in name resolution|Cannot allocate memory|signal: 9|Hash mismatch"
    r"|returned a 403 Forbidden|Failed to extract archive"
)
# uv takes a file that arrived damaged for a bad release, and goes on to an older one.
_DAMAGED_FILE = re.compile(
    r"^WARN `(\S+)` has (?:an invalid package format: (?!.*\.dist-info director)"
    r"|invalid metadata: (?=Metadata field \S+ not found|.*(?:UTF-8|[Hh]eader)))(.*)",
    re.MULTILINE,
)
_REFUSED_PAGE = re.compile(r"Indexes search failed because of status code failure: (.*)")
_UNREADABLE = re.compile(
    r"([\w.-]+)(?:\[\S+\])?(?:==(\S+)|[<>!~]\S+(?:, ?[<>!~]\S+)*)? "
    r"ha(?:s|ve) (?:invalid metadata|an invalid package format)"
)
_ABSENT = re.compile(
    r"([\w.-]+)(?:\[\S+\])?(?:\{[^{}]*\})? was not found in the package registry"
    r"|there are no versions of ([\w.-]+)"
)
_ABSENT_RELEASE = re.compile(r"there is no version of ([\w.-]+)")
_DATED = re.compile(r"filtered by `exclude-newer|missing an upload date|has no publish time")
_REQUESTED = re.compile(r"GET request for: (\S+)")
_TRACED = "uv_resolver=debug,uv_client::registry_client=debug"
_TRACE_LINE = re.compile(r"^(?:DEBUG|INFO|WARN) .*\n?", re.MULTILINE)
_LACKS_TOOLCHAIN = re.compile(
    r"command '\S+' failed: No such file|unable to execute '|Python\.h: No such file"
    r"|can't find Rust compiler|No CMAKE_C(XX)?_COMPILER could be found|Unknown compiler\(s\)"
)
_PACKAGE_FAULTS = re.compile(
    r"No solution found|Failed to build|build backend returned an error|conflicting URLs"
    r"|does not match given name|does not appear to be a Python project|has no subdirectory"
    r"|URL dependencies must be expressed|is not compatible with the (?:current|target)"
)
_BUILD_ERROR = re.compile(r"^ +(?:error: |(?=\w+(?:Error|Exception): ))(.+)", re.MULTILINE)


@dataclass(frozen=True)
class Finished:
    """A call of uv that the index did not fail."""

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

    def run(self, *words: str | Path, cwd: Path | None = None, private_cache: bool = False) -> str:
        """Run uv, and return its standard output."""
        done = self.trace(*words, cwd=cwd, private_cache=private_cache)
        if done.failure:
            raise done.failure
        return done.output

    def trace(
        self, *words: str | Path, cwd: Path | None = None, private_cache: bool = False
    ) -> Finished:
        """Run uv, and raise only for what is not the packages' fault."""
        from uv import find_uv_bin  # an existing environment is run in with no uv at all

        argv = [find_uv_bin(), "--no-config", "--color=never", "--no-progress", *words]
        env = self._environment()
        if private_cache:
            env["UV_NO_CACHE"] = "1"
        with self._at_once:
            done = run_program(argv, self._stop, env, cwd)
        if refused := _REFUSED_PAGE.search(done.stderr):
            raise _index_fault(f"the package index refused a page ({refused[1]})")
        if damaged := _DAMAGED_FILE.search(done.stderr):
            raise _index_fault(f"the package index sent {damaged[1]} damaged ({damaged[2]})")
        if not done.returncode:
            return Finished(done.stdout, done.stderr, None)
        failure = blame_failure(_TRACE_LINE.sub("", done.stderr))
        if not isinstance(failure, InstallError):
            raise failure
        return Finished(done.stdout, done.stderr, failure)

    def metadata(self, name: str, version: str, python: str | Path, *flags: str) -> Message:
        """Return a release's metadata. A source archive is built with today's tools."""
        return self.metadata_of(f"{name}=={version}", python, *flags)

    def metadata_of(self, requirement: str, python: str | Path, *flags: str) -> Message:
        with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
            wanted = ("--no-deps", f"--target={folder}", f"--python={python}", requirement)
            self.run("pip", "install", *flags, *wanted)
            text = next(Path(folder).glob("*.dist-info/METADATA")).read_text("utf-8", "replace")
        return message_from_string(text)

    @cached_property
    def torch_indexes(self) -> str:
        """The folder of torch's own indexes, as uv knows it."""
        return self.first_address("torch", "--torch-backend=cpu").rstrip("/").rsplit("/", 2)[0]

    def first_address(self, package: str, *flags: str) -> str:
        """Return the page on which uv would look for a package, without fetching it."""
        from uv import find_uv_bin

        with tempfile.TemporaryDirectory(prefix="repromatrix-") as folder:
            Path(folder, "wanted.txt").write_text(package, "utf-8")
            argv = [find_uv_bin(), "--no-config", "--color=never", "--offline", "--no-cache"]
            argv += ["pip", "compile", "wanted.txt", f"--python={sys.executable}", *flags]
            env = self._environment() | {"RUST_LOG": "uv_client=debug"}
            said = run_program(argv, self._stop, env, Path(folder)).stderr
        if not (found := _REQUESTED.search(said)):
            raise HostError(f"uv did not say where it looks for {package}")
        return found[1]

    def _environment(self) -> dict[str, str]:
        env = {
            name: value
            for name, value in os.environ.items()
            if _KEPT_UV_VARIABLES.match(name) or not name.startswith(_DROPPED_VARIABLES)
            if name not in _SET_IN_A_GIT_HOOK
        }
        env["UV_CACHE_DIR"] = str(self._settings.cache / "uv")
        env["UV_PYTHON_INSTALL_DIR"] = str(self._settings.cache / "pythons")
        env["UV_PYTHON_DOWNLOADS"] = "manual"
        env["UV_NO_WRAP"] = "1"
        env["RUST_LOG"] = _TRACED
        env["GIT_TERMINAL_PROMPT"] = "0"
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


def blame_failure(output: str) -> RepromatrixError:
    """Return the error for a failure of uv. It is the host's unless the text blames a package."""
    output = without_credentials(output)
    summary = summarize(output)
    if "Git operation failed" in output:
        return _blame_git(output)
    if gone := re.search(r"Distribution not found at: (file:\S+)", output):
        return UnavailableError(f"it depends on {shown(gone[1])}, which is not on this machine")
    if _LACKS_TOOLCHAIN.search(output):
        remedy = "install a compiler and Python's headers, or list them under `apt` for an image"
        return UnavailableError(f"{summary.partition(':')[0]}, for want of a build tool; {remedy}")
    if _PACKAGE_FAULTS.search(output) and not _HOST_FAULTS.search(output):
        return InstallError(summary, output)
    return _index_fault(summary)


def _blame_git(output: str) -> RepromatrixError:
    named = re.search(r"git\+[^\s`]+", output)
    url = shown(named[0]) if named else "a git repository"
    if re.search(r"transport '\w+' not allowed", output):
        return UnavailableError(missing_source(Source.GIT, f"{url} must be fetched"))
    if "Git executable not found" in output:
        return UnavailableError(f"{url} must be fetched; install git")
    if re.search(r"couldn't find remote ref|failed to find (?:branch|tag)|not our ref", output):
        return InstallError(f"{url} names no branch, tag or commit of that repository", output)
    said = re.findall(r"fatal: (.+)", output) or ["git failed"]
    return HostError(
        f"{url} could not be fetched ({shown(said[0]).rstrip('.')}). "
        "Check the address, the network and git's credentials, then rerun."
    )


def is_git_failure(error: RepromatrixError) -> bool:
    """Tell whether an error says that a repository, or the revision asked of it, is not there."""
    return bool(
        re.search(r"^(?:\S+|a git repository) (?:could not be fetched|names no branch)", str(error))
    )


def blame_install(error: RepromatrixError) -> RepromatrixError:
    """Return the error for a failure to install a lock, all of which the index once had."""
    if not isinstance(error, InstallError):
        return error
    log = error.log[max(error.log.rfind("\nerror: "), 0) :]
    # Not every tool is locked, so a build may truly ask for one that never was, or not yet.
    is_of_tools = re.search(r"Failed to resolve requirements from", log)
    absent = absent_packages(log, or_releases=not is_of_tools)
    if absent and not _DATED.search(error.log):
        return _index_fault(f"the package index does not list what is needed of {min(absent)}")
    if "invalid package format" in log or (not is_of_tools and _UNREADABLE.search(log)):
        return _index_fault("the package index sent a damaged file")
    return error


def absent_packages(log: str, *, or_releases: bool = True) -> set[str]:
    """Return the packages that a failure says the index lacks, or lacks a pinned release of."""
    names = {first or second for first, second in _ABSENT.findall(log)}
    return names | set(_ABSENT_RELEASE.findall(log) if or_releases else ())


def could_be_an_outage(log: str) -> bool:
    """Tell whether a conflict rests on a package that was absent or could not be read."""
    return bool(absent_packages(log) or _UNREADABLE.search(log) or _HOST_FAULTS.search(log))


def _index_fault(what: str) -> HostError:
    return HostError(f"{what}. Check the network, the disk and the setting index, then rerun.")


def summarize(output: str) -> str:
    start = output.rfind("\nerror: ") + 1 if not output.startswith("error: ") else 0
    explanation = output[start:].split("\n\n")[0]
    if unreadable := _UNREADABLE.search(explanation):
        release = " ".join(filter(None, unreadable.groups()))
        why = re.search(r"could not be parsed:\n +(.+)", output)
        return (
            f"uv cannot read the metadata of {release}{f' ({why[1]})' if why else ''}, "
            "though pip may accept it; choose another release of it"
        )
    text = " ".join(explanation.replace("  cause: ", ": ").split()).replace(" : ", ": ")
    text = re.sub(r"(?<=\w)\{[^{}]*(?:==|!=|<|>)[^{}]*\}", "", text)  # markers bury the point
    text = text.removeprefix("error: ").removeprefix("No solution found when resolving ")
    text = text.replace("dependencies: ", "the packages conflict. ", 1)
    text = re.sub(
        r" @ (?:git\+)?file://[^`\s,]+", "", text
    )  # a project is built in a temporary copy
    if text.startswith("The build backend returned"):  # uv names only what it had to fetch
        text = f"Failed to build `.`: {text}"
    if said := _BUILD_ERROR.findall(output[start:]):
        text = re.sub(r"The build backend returned an error.*", lambda _: said[-1], text)
    return text.rstrip(".")[:1500] or "uv failed and said nothing"
