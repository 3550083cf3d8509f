"""Writes a test runner's events for Tribunal to read, one JSON object on each line."""

from __future__ import annotations

import errno
import os
import sys
from json import dumps
from os import write

RUN_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
CAUSE_LIMIT = 8

descriptor = os.open(f"{RUN_FOLDER}/reports/events-{os.getpid()}.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


def emit(event: str, **fields: object) -> None:
    line = dumps({"event": event, **fields}, ensure_ascii=False)
    write(descriptor, line.encode("utf-8", "replace") + b"\n")


def describe(error: BaseException | None) -> list[dict[str, object]]:
    """An exception, and then its causes."""
    chain: list[dict[str, object]] = []
    while error is not None and len(chain) < CAUSE_LIMIT:
        facts: dict[str, object] = {"types": [ancestor.__name__ for ancestor in type(error).__mro__]}
        frame = error.__traceback__
        while frame is not None:
            facts["raised_in"] = frame.tb_frame.f_code.co_filename
            frame = frame.tb_next
        if isinstance(error, OSError) and isinstance(error.errno, int):
            facts["code"] = errno.errorcode.get(error.errno)
            facts["path"] = error.filename if isinstance(error.filename, str) else None
        if sys.version_info >= (3, 10) and isinstance(error, AttributeError):
            facts["owner"] = type(error.obj).__name__
        chain.append(facts)
        error = error.__cause__ or error.__context__
    return chain
