"""Runs collected tests for Tribunal in place of the runner's own loop: to try mutants, or to record calls."""

from __future__ import annotations

import json
import os
import select
import signal
from time import monotonic
from typing import Any, Callable, TypeVar

import tribunal_probes as probes

Test = TypeVar("Test")


def read_task() -> Any:
    """`None` if the runner is only to run its tests."""
    if not os.path.exists(f"{probes.FOLDER}/task.json"):
        return None
    with open(f"{probes.FOLDER}/task.json", encoding="utf-8") as file:
        return json.load(file)


def run_task(task: Any, tests: dict[tuple[str, str], Test], passes: Callable[[Test, Test | None], bool]) -> None:
    """`tests` are by their file and name. `passes` runs one, and is told which comes next."""

    def in_order(wanted: list[list[str]]) -> list[tuple[tuple[str, str], Test, Test | None]]:
        keys = {(file, name) for file, name in wanted}
        chosen = [key for key in tests if key in keys or not keys]
        following: list[Test | None] = [tests[key] for key in chosen[1:]]
        return [(key, tests[key], after) for key, after in zip(chosen, [*following, None])]

    if "record" in task:
        from tribunal_record import Recorder

        recorder = Recorder(set(task["product"]))
        for (file, name), test, after in in_order(task["record"]):
            if recorder.start(file, name):
                passes(test, after)
                recorder.stop()
        return

    def run_trial(trial: Any) -> Any:
        probes.mutants = set(trial["mutants"])
        probes.test = None
        chosen = in_order(trial["tests"])
        for (_, name), test, after in chosen:
            if not passes(test, after):
                return {"failed": name}
        return "passed"

    with open(f"{probes.FOLDER}/ends", "w", encoding="utf-8", buffering=1) as ends:
        for trial in task["trials"]:
            print(in_child(run_trial, trial, trial["limit_seconds"]), file=ends)


def in_child(work: Callable[[Any], Any], argument: Any, limit_seconds: float) -> str:
    """A child starts with the tests collected, and leaves no trace of its mutant behind."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.setpgid(0, 0)
            os.write(writer, json.dumps(work(argument)).encode())
        finally:
            os._exit(0)
    os.close(writer)
    started = monotonic()
    is_ready = select.select([reader], [], [], limit_seconds)[0]
    end = os.read(reader, 1 << 16).decode() if is_ready else ""
    os.close(reader)
    for kill in (os.killpg, os.kill):
        try:
            kill(child, signal.SIGKILL)
        except OSError:
            pass  # It has ended by itself.
    os.waitpid(child, 0)
    return end or json.dumps("timed_out" if monotonic() - started >= limit_seconds else {"failed": None})
