"""How long work tells of its progress. This base class keeps quiet."""

from repromatrix.results import Result


class Listener:
    def say(self, message: str) -> None:
        """Something that the user should read."""

    def expect(self, seconds_by_job: dict[str, float | None], parallel: int) -> None:
        """The jobs to come, with how long each took last time."""

    def stage(self, job: str, doing: str) -> None: ...

    def build_output(self, job: str, text: str) -> None: ...

    def finished(self, job: str, result: Result | None) -> None: ...
