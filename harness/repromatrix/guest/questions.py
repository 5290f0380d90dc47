"""Answer questions about an environment's libraries, whatever importing them does.

Each group of questions has a process of its own. One that crashes, exits or hangs leaves that
question with no answer, and another process goes on with the rest.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import tempfile
from typing import Any, Callable

Answerer = Callable[[str, "dict[str, Any]"], Any]
"""Takes a question, and the answers of its group so far."""


def main(request: dict[str, Any]) -> None:
    program: dict[str, Any] = {"__name__": "answerer"}
    exec(compile(request["source"], "<answerer>", "exec"), program)
    answers: dict[str, Any] = {}
    for group in request["groups"]:
        answers.update(answer_all(program["answer"], group, request["seconds"]))
    with open(request["file"], "w") as file:
        json.dump(answers, file)


def answer_all(answer: Answerer, questions: list[str], seconds: int) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    while len(answers) < len(questions):
        left = questions[len(answers) :]
        journal = os.path.join(tempfile.mkdtemp(), "answers")
        open(journal, "w").close()
        child = os.fork()
        if not child:
            try:
                work(answer, left, answers, journal, seconds)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        with open(journal) as file:
            given = [json.loads(line) for line in file if line.endswith("\n")]
        answers.update(zip(left, [*given, None]))
    return answers


def work(
    answer: Answerer, questions: list[str], answers: dict[str, Any], journal: str, seconds: int
) -> None:
    # Nothing that a library does here may touch the user's files.
    os.chdir(tempfile.mkdtemp())
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    del sys.argv[1:]
    for question in questions:
        signal.alarm(seconds)
        answers[question] = answer(question, answers)
        with open(journal, "a") as file:
            file.write(json.dumps(answers[question]) + "\n")
