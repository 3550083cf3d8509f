"""Records each source file that a Python process loads. Python imports this module by itself as it starts."""

from __future__ import annotations

import atexit
import importlib.machinery
import io
import os
import sys

# Bound now, since tests can replace the functions of `os`.
from os import close, getpid, write
from os import open as open_file
from os.path import abspath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import IO

RUN_FOLDER = os.path.dirname(os.path.dirname(__file__))
TREE = os.path.join(os.path.dirname(RUN_FOLDER), "tree", "")
APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT

recorded: set[str] = set()
get_code = importlib.machinery.SourceFileLoader.get_code
open_code = io.open_code


def record(path: object) -> None:
    if not isinstance(path, str) or path in recorded:
        return
    recorded.add(path)
    try:
        full_path = abspath(path)
        if full_path.startswith(TREE):
            descriptor = open_file(f"{RUN_FOLDER}/reports/loaded-{getpid()}.txt", APPEND, 0o600)
            write(descriptor, full_path.encode("utf-8", "replace") + b"\n")
            close(descriptor)
    except OSError:
        pass  # A test may have used up its descriptors. The file then counts as not loaded.


def recording_get_code(self: importlib.machinery.SourceFileLoader, fullname: str) -> CodeType | None:
    record(self.path)
    return get_code(self, fullname)


def recording_open_code(path: str) -> IO[bytes]:
    record(path)
    return open_code(path)


def record_modules() -> None:
    """Finds the main script, extensions, and modules that another loader brought, as pytest's does."""
    for module in list(sys.modules.values()):
        if type(module) is type(sys):
            record(vars(module).get("__file__"))
    record(SCRIPT)


SCRIPT = abspath(sys.argv[0]) if getattr(sys, "argv", None) and sys.argv[0].endswith(".py") else None
importlib.machinery.SourceFileLoader.get_code = recording_get_code  # type: ignore[assignment, method-assign]
io.open_code = recording_open_code
atexit.register(record_modules)
