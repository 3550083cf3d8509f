"""Runs unittest's discovery and reports each test's result to Tribunal.

The arguments are the folders to discover tests in. After `--` come the only files to run, if any.
"""

from __future__ import annotations

import os
import sys
import traceback
import unittest
from collections.abc import Iterator
from typing import Any

from tribunal_events import RUN_FOLDER, describe, emit

arguments = sys.argv[1:]
del sys.argv[1:]
separator = arguments.index("--")
FOLDERS = [os.path.abspath(folder) for folder in arguments[:separator]]
ONLY = {os.path.abspath(path) for path in arguments[separator + 1 :]}
HAS_PROBES = os.path.isdir(f"{RUN_FOLDER}/probes")


class Loader(unittest.TestLoader):
    def _match_path(self, path: str, full_path: str, pattern: str) -> bool:
        return full_path in ONLY if ONLY else super()._match_path(path, full_path, pattern)


def file_of(module: str) -> str:
    loaded = getattr(sys.modules.get(module), "__file__", None)
    candidates = [os.path.join(folder, *module.split(".")) + ".py" for folder in FOLDERS]
    return str(loaded or next((path for path in candidates if os.path.exists(path)), ""))


def name_of(test: unittest.TestCase) -> str:
    prefix = type(test).__module__ + "."
    return test.id()[len(prefix) :].replace(".", "::", 1) if test.id().startswith(prefix) else test.id()


def tell_probes(file: str, name: str) -> None:
    if HAS_PROBES:
        import tribunal_probes

        tribunal_probes.start_test(file, name)


def tests_in(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from tests_in(test) if isinstance(test, unittest.TestSuite) else [test]


def passes(test: unittest.TestCase, _following: unittest.TestCase | None) -> bool:
    return unittest.TestSuite([test]).run(unittest.TestResult()).wasSuccessful()


class Result(unittest.TextTestResult):
    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        tell_probes(file_of(type(test).__module__), name_of(test))
        self.running: unittest.TestCase | None = test
        self.status = "pass"
        self.error: Any = None

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        tell_probes("", "")
        self.running = None
        self.report(test, self.status, self.error)

    def note(self, test: unittest.TestCase, status: str, error: Any = None) -> None:
        if getattr(self, "running", None) is None:
            # The set-up of a class or a module, which is outside any test.
            self.report(test, status, error)
        elif self.status != "fail":
            self.status, self.error = status, error

    def report(self, test: unittest.TestCase, status: str, error: Any) -> None:
        message = "".join(traceback.format_exception(*error)) if error else ""
        module = type(test).__module__
        if module == "unittest.loader":
            if status == "fail":
                emit("broken", file=file_of(test._testMethodName), message=message)
            return
        errors = describe(error[1]) if error else []
        emit("test", file=file_of(module), name=name_of(test), status=status, message=message, errors=errors)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        super().addError(test, err)
        self.note(test, "fail", err)

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        super().addFailure(test, err)
        self.note(test, "fail", err)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        super().addSubTest(test, subtest, err)
        if err is not None:
            self.note(test, "fail", err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        super().addSkip(test, reason)
        if type(test).__name__ != "_SubTest":
            self.note(test, "skip")

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self.note(test, "skip")

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        super().addUnexpectedSuccess(test)
        self.note(test, "fail")


def main() -> int:
    emit("started")
    suite = unittest.TestSuite(Loader().discover(folder, top_level_dir=folder) for folder in FOLDERS)
    if HAS_PROBES:
        from tribunal_tasks import read_task, run_task

        if task := read_task():
            run_task(task, {(file_of(type(test).__module__), name_of(test)): test for test in tests_in(suite)}, passes)
            return 0
    result = unittest.TextTestRunner(resultclass=Result).run(suite)  # type: ignore[arg-type, unused-ignore]
    emit("finished")
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
