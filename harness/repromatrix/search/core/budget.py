"""The limits of a search that could otherwise go on for ever."""

from dataclasses import dataclass

from repromatrix.errors import InputError
from repromatrix.quantities import format_seconds, parse_seconds
from repromatrix.search.core.answer import NoAnswer
from repromatrix.text import counted


@dataclass(frozen=True)
class Budget:
    attempts: int
    """Only attempts that the store lacks count, so that a rerun goes further."""
    seconds: float

    @classmethod
    def of_flags(cls, attempts: int, time: str | float) -> "Budget":
        if attempts < 1:
            raise InputError("--max-attempts: give 1 or more.")
        try:
            return cls(attempts, parse_seconds(str(time)))
        except ValueError as error:
            raise InputError(f"--budget: {error}.") from None


class BudgetSpent(NoAnswer):
    """The message says which budget, and how to go on."""

    @classmethod
    def of_attempts(cls, limit: int, *, resumes: bool = True) -> "BudgetSpent":
        return cls._of(counted(limit, "attempt"), "--max-attempts", resumes)

    @classmethod
    def of_time(cls, seconds: float, *, resumes: bool = True) -> "BudgetSpent":
        return cls._of(format_seconds(seconds), "--budget", resumes)

    @classmethod
    def _of(cls, limit: str, flag: str, resumes: bool) -> "BudgetSpent":
        advice = f"Rerun to resume, or raise {flag}" if resumes else f"Raise {flag}"
        return cls(f"The budget of {limit} is spent. {advice}.")
