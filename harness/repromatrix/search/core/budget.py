"""The limits of a search."""

from dataclasses import astuple, dataclass

from repromatrix.errors import InputError
from repromatrix.quantities import parse_seconds


@dataclass(frozen=True)
class Budget:
    """None stands for no limit."""

    attempts: int | None = None
    """Only attempts that the store lacks count, so that a rerun goes further."""
    seconds: float | None = None

    @classmethod
    def of_flags(
        cls, attempts: int | None, time: str | float | None, *, only_with: str | None = None
    ) -> "Budget":
        """`only_with` is a flag that was not given, and without which nothing is searched."""
        if only_with and (attempts, time) != (None, None):
            raise InputError(f"--max-attempts and --budget limit a search. Add {only_with}.")
        if attempts is not None and attempts < 1:
            raise InputError("--max-attempts: give 1 or more.")
        try:
            return cls(attempts, None if time is None else parse_seconds(str(time)))
        except ValueError as error:
            raise InputError(f"--budget: {error}.") from None

    def left_after(self, attempts: int, seconds: float) -> "Budget | None":
        """Return what is left of this budget, or None if it is spent."""
        left = Budget(
            self.attempts and self.attempts - attempts, self.seconds and self.seconds - seconds
        )
        return None if any(x is not None and x <= 0 for x in astuple(left)) else left


SAMPLING = Budget(attempts=1000, seconds=3600)
"""The default for a rate or a noisy number, which could otherwise be sampled for ever."""
