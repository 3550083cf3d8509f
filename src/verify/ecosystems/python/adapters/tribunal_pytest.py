"""A pytest plugin that reports each test's result to Tribunal."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest
from tribunal_events import describe, emit

GRAVITY = ["pass", "skip", "fail"]


class Reporter:
    def __init__(self, root: str) -> None:
        self.root = root
        # The gravest report so far of each running test: of its set-up, call, subtests and tear-down.
        self.gravest: dict[str, tuple[str, Any]] = {}

    def pytest_sessionstart(self) -> None:
        emit("started")

    def pytest_sessionfinish(self) -> None:
        emit("finished")

    def pytest_collectreport(self, report: Any) -> None:
        file = f"{self.root}/{report.nodeid.partition('::')[0]}"
        if report.failed:
            emit("broken", file=file, message=report.longreprtext)
        elif report.skipped:
            emit("test", file=file, name="", status="skip")

    def pytest_runtest_logreport(self, report: Any) -> None:
        status = "fail" if report.failed else "skip" if report.skipped else "pass"
        is_skipped_subtest = status == "skip" and hasattr(report, "context")
        known = self.gravest.get(report.nodeid)
        if report.when == "teardown" and status == "fail" and known is not None and known[0] == "fail":
            # It is a second failure, which the test's own must not hide.
            self.finish(report.nodeid)
            self.gravest[report.nodeid] = (status, report)
            self.finish(report.nodeid, " (teardown)")
            return
        if known is None or (GRAVITY.index(status) > GRAVITY.index(known[0]) and not is_skipped_subtest):
            self.gravest[report.nodeid] = (status, report)
        if report.when not in ("setup", "call"):
            self.finish(report.nodeid)

    def finish(self, node: str, phase: str = "") -> None:
        status, report = self.gravest.pop(node)
        path, _, name = node.partition("::")
        function, bracket, case = name.partition("[")
        emit(
            "test",
            file=getattr(report, "tribunal_file", f"{self.root}/{path}"),
            name=function or "test",
            case=bracket + case + phase,
            status=status,
            message=report.longreprtext if status == "fail" else "",
            errors=getattr(report, "tribunal_errors", []),
            is_further_failure=bool(phase),
        )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    # Tribunal tries a failure again by itself, in a new sandbox.
    if getattr(config.option, "reruns", None):
        config.option.reruns = 0
    # Under pytest-xdist, the main process gets every worker's reports.
    if not hasattr(config, "workerinput"):
        root = getattr(config, "rootpath", None) or config.rootdir
        config.pluginmanager.register(Reporter(str(root)), "tribunal-reporter")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    report.tribunal_file = str(getattr(item, "path", None) or item.fspath)
    if call.excinfo is not None:
        report.tribunal_errors = describe(call.excinfo.value)
