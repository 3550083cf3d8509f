"""A pytest plugin for code with probes. It tells them which test is running, and carries out Tribunal's task."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest
import tribunal_probes as probes
from _pytest.runner import runtestprotocol
from tribunal_tasks import read_task, run_task

TASK = read_task()


def key_of(item: Any) -> tuple[str, str]:
    return str(getattr(item, "path", None) or item.fspath), item.nodeid.partition("::")[2]


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    # pytest-cov would only slow the tests down.
    if getattr(early_config.known_args_namespace, "cov_source", None):
        early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    if TASK is not None:
        config.option.tbstyle = "no"
        if hasattr(config.option, "numprocesses"):
            config.option.numprocesses = 0
            config.option.dist = "no"
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Generator[None, Any, None]:
    probes.start_test(*key_of(item))
    yield
    probes.start_test("", "")


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: Any) -> bool | None:
    def passes(item: Any, following: Any) -> bool:
        return not any(report.failed for report in runtestprotocol(item, log=False, nextitem=following))

    if TASK is None:
        return None
    run_task(TASK, {key_of(item): item for item in session.items}, passes)
    return True
