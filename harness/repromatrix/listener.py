"""The callbacks through which a run or a search reports its progress."""

from repromatrix.results import Result


class Listener:
    """Ignores every event. Subclass it to show progress."""

    def say(self, message: str) -> None:
        """Show a message that the user should read."""

    def expect(self, seconds_by_job: dict[str, float | None], parallel: int) -> None:
        """Announce the jobs to come, with how long each took last time."""

    def stage(self, job: str, doing: str) -> None: ...

    def build_output(self, job: str, text: str) -> None: ...

    def finished(self, job: str, result: Result | None) -> None: ...
