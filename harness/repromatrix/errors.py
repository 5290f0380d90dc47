"""Every error that repromatrix raises on purpose, and the exit codes."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum

from repromatrix.problems import Obstacle, Problem


class ExitCode(IntEnum):
    DONE = 0
    GATE = 1
    BAD_INPUT = 2
    HOST_ERROR = 3
    INTERRUPTED = 130


class RepromatrixError(Exception):
    """An error whose message names the cause and the fix, and is shown with no traceback."""

    exit_code = ExitCode.HOST_ERROR

    def __init__(self, cause: Problem | str, remedy: str = "") -> None:
        self.problem = Obstacle(cause, remedy) if isinstance(cause, str) else cause
        super().__init__(str(self.problem))


class InputError(RepromatrixError):
    """A file, flag or setting of the user's is wrong."""

    exit_code = ExitCode.BAD_INPUT


class HostError(RepromatrixError):
    """The disk, network or daemon broke. This is never stored, and never blamed on a version."""


class UnavailableError(RepromatrixError):
    """This host lacks something that a job needs; the job is `not-run`."""


class ImpossibleError(RepromatrixError):
    """No such combination of versions exists anywhere; the job is `impossible`."""


class InstallError(RepromatrixError):
    """The packages conflict or do not build; the job is `install-failed`."""

    exit_code = ExitCode.GATE

    def __init__(self, cause: Problem | str, log: str = "") -> None:
        super().__init__(cause)
        self.log = log


def did_you_mean(typed: str, known: Iterable[str]) -> str | None:
    close = get_close_matches(typed.lower(), list(known), n=1)
    return f"Did you mean '{close[0]}'?" if close else None


def suggest(typed: str, known: Iterable[str]) -> str:
    """Return a closing sentence for an error about an unknown name."""
    choices = list(known)
    if question := did_you_mean(typed, choices):
        return question
    return f"Choose from: {', '.join(choices)}." if choices else "There is none to choose from."
