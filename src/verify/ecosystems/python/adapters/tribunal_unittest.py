"""Runs unittest's discovery and reports each test's result to Tribunal.

The arguments are the folders to discover tests in. After `--` come the only files to run, if any.
"""

from __future__ import annotations

import os
import sys
import traceback
import unittest
from typing import Any

from tribunal_events import describe, emit

arguments = sys.argv[1:]
del sys.argv[1:]
separator = arguments.index("--")
FOLDERS = [os.path.abspath(folder) for folder in arguments[:separator]]
ONLY = {os.path.abspath(path) for path in arguments[separator + 1 :]}


class Loader(unittest.TestLoader):
    def _match_path(self, path: str, full_path: str, pattern: str) -> bool:
        return full_path in ONLY if ONLY else super()._match_path(path, full_path, pattern)


def file_of(module: str) -> str:
    loaded = getattr(sys.modules.get(module), "__file__", None)
    candidates = [os.path.join(folder, *module.split(".")) + ".py" for folder in FOLDERS]
    return str(loaded or next((path for path in candidates if os.path.exists(path)), ""))


class Result(unittest.TextTestResult):
    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.running: unittest.TestCase | None = test
        self.status = "pass"
        self.error: Any = None

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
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
        name = test.id()
        if name.startswith(module + "."):
            name = name[len(module) + 1 :].replace(".", "::", 1)
        errors = describe(error[1]) if error else []
        emit("test", file=file_of(module), name=name, status=status, message=message, errors=errors)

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
    result = unittest.TextTestRunner(resultclass=Result).run(suite)  # type: ignore[arg-type, unused-ignore]
    emit("finished")
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
