"""Makes the calls in `batch.json`, and reports each one's result on a line of `results.jsonl`."""

from __future__ import annotations

import ast
import enum
import functools
import importlib
import inspect
import itertools
import json
import mmap
import os
import re
import resource
import signal
import sys
import warnings
from collections.abc import Iterator
from time import monotonic
from types import CodeType, ModuleType
from typing import Any

import tribunal_probes as probes

CALL_FILE = "<call>"
MOST_ITEMS = 50
LONGEST_LIST = 500
DEEPEST = 4
LONGEST_TEXT = 20_000
MEMORY_LIMIT = 3 << 30
# These errors, from the call's own line, mean that this side lacks a name or a parameter.
NAME_ERRORS = (NameError, AttributeError, TypeError, SyntaxError)
ADDRESS = re.compile(r"(?i)\b0x[0-9a-f]{6,}")


class TimeIsUp(BaseException):
    """Stops a call that takes too long."""


def stop_call(_signal: int, _frame: object) -> None:
    raise TimeIsUp


def has_own(value: object, method: str) -> bool:
    return getattr(type(value), method) is not getattr(object, method)


def show(value: Any, depth: int = 0) -> str:
    """Like `repr`, with no address in it and no order that is left to chance."""
    kind = type(value)
    if depth > DEEPEST:
        return "..."
    if kind is dict:
        return "{" + ", ".join(f"{show(key, depth + 1)}: {show(item, depth + 1)}" for key, item in value.items()) + "}"
    if kind in (list, tuple):
        items = ", ".join(show(item, depth + 1) for item in value[:LONGEST_LIST]) + ", ..." * (len(value) > LONGEST_LIST)
        return f"[{items}]" if kind is list else f"({items}{',' * (len(value) == 1)})"
    if kind in (set, frozenset) and value:
        items = "{" + ", ".join(sorted(show(item, depth + 1) for item in value)) + "}"
        return items if kind is set else f"frozenset({items})"
    if isinstance(value, Iterator):
        return show_iterator(value, depth)
    if inspect.isroutine(value):
        return "<function>"
    if isinstance(value, (str, bytes, type, enum.Enum)) or (has_own(value, "__repr__") and not ADDRESS.search(repr(value))):
        return repr(value)
    if has_own(value, "__str__"):
        return f"<{kind.__name__} {ADDRESS.sub('0x', str(value))!r}>"
    public = sorted((name, item) for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_"))
    return f"<{kind.__name__}{''.join(f' {name}={show(item, depth + 2)}' for name, item in public)}>"


def show_iterator(iterator: Iterator[Any], depth: int) -> str:
    items = [show(item, depth + 1) for item in itertools.islice(iterator, MOST_ITEMS + 1)]
    return "[" + ", ".join(items[:MOST_ITEMS] + ["..."] * (len(items) > MOST_ITEMS)) + "]"


def view_of(value: Any, text: str) -> dict[str, str] | None:
    """How a test can check `value`."""
    try:
        if "..." not in text or isinstance(value, str):
            ast.literal_eval(text)
            return {"of_call": "list({})" if isinstance(value, Iterator) else "{}", "equals": text}
    except (ValueError, SyntaxError):
        pass  # It is not a literal.
    if isinstance(value, Iterator):
        return None if "..." in text or "<" in text else {"of_call": "repr(list({}))", "equals": repr(text)}
    if repr(value) == text:
        return {"of_call": "repr({})", "equals": repr(text)}
    return {"of_call": "str({})", "equals": repr(str(value))} if has_own(value, "__str__") else None


@functools.lru_cache(maxsize=None)
def compiled(source: str) -> CodeType:
    return compile(source, CALL_FILE, "exec")


@functools.lru_cache(maxsize=None)
def imported(module: str, member: str | None, local: str, found_in: str | None) -> tuple[str, object] | None:
    folder = os.path.normpath(probes.TREE + (found_in or ""))
    if found_in is not None and folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        loaded = importlib.import_module(module)
        if member is not None:
            return local, getattr(loaded, member)
    except Exception:  # noqa: BLE001 Importing runs the module's own code.
        return None
    package = local.partition(".")[0]
    return (package, sys.modules[package]) if local == module else (local, loaded)


@functools.lru_cache(maxsize=None)
def load_asyncio() -> ModuleType:
    """Loading it can take longer than a call may, so the call's timers wait."""
    timers = [(timer, signal.setitimer(timer, 0)) for timer in (signal.ITIMER_REAL, signal.ITIMER_PROF)]
    try:
        return importlib.import_module("asyncio")
    finally:
        for timer, (delay, interval) in timers:
            signal.setitimer(timer, delay, interval)


def result_of(call: Any, wants_view: bool) -> dict[str, Any]:
    names = [imported(**entry) for entry in call["imports"]]
    scope: dict[str, Any] = {"__name__": "__main__", **dict(name for name in names if name is not None)}
    # How a test gets as far as this does before anything is raised.
    of_call = "{}"
    try:
        for definition in call["definitions"]:
            exec(compiled(definition), scope)  # noqa: S102
        for statement in call["statements"]:
            exec(compile(statement, CALL_FILE, "exec"), scope)  # noqa: S102
        value = eval(compile(call["expression"], CALL_FILE, "eval"), scope)
        if inspect.iscoroutine(value):
            of_call = "asyncio.run({})"
            value = load_asyncio().run(value)
        awaited = of_call
        if isinstance(value, Iterator):
            of_call = f"list({of_call})"
        text = show(value)
        view = view_of(value, text) if wants_view else None
        if view is not None:
            view["of_call"] = view["of_call"].format(awaited)
        return {"ending": "returns", "type": type(value).__name__, "text": text[:LONGEST_TEXT], "view": view}
    except (Exception, SystemExit) as error:  # noqa: BLE001
        kind = type(error)
        files = []
        trace = error.__traceback__
        while trace is not None:
            files.append(trace.tb_frame.f_code.co_filename)
            trace = trace.tb_next
        if isinstance(error, NAME_ERRORS) and set(files) <= {__file__, CALL_FILE}:
            return {"ending": "unusable", "type": "", "text": ""}
        message = ADDRESS.sub("0x", str(error))[:LONGEST_TEXT]
        module = None if kind.__module__ == "builtins" else kind.__module__
        text = f"{kind.__name__}: {message}" if message else kind.__name__
        view = {"of_call": of_call, "equals": repr(message)}
        return {"ending": "raises", "type": kind.__name__, "text": text, "module": module, "view": view}


def report(output: int, index: int, result: dict[str, Any]) -> None:
    line = json.dumps({"index": index, "probes": list(probes.reached), **result}, ensure_ascii=False)
    os.write(output, line.encode("utf-8", "replace") + b"\n")


def make_calls(batch: Any, first: int, position: mmap.mmap, output: int, deadline: float) -> None:
    limit = batch["call_limit_ms"] / 1000
    signal.signal(signal.SIGALRM, stop_call)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    for index in range(first, len(batch["calls"])):
        if monotonic() > deadline:
            break
        position[:] = index.to_bytes(8, "big")
        probes.reached.clear()
        try:
            # The second timer ends this process, if the call is in compiled code that no exception can stop.
            signal.setitimer(signal.ITIMER_PROF, limit * 2 + 0.1)
            signal.setitimer(signal.ITIMER_REAL, limit, limit)
            result = result_of(batch["calls"][index], batch["wants_views"])
            signal.setitimer(signal.ITIMER_REAL, 0)
        except TimeIsUp:
            signal.setitimer(signal.ITIMER_REAL, 0)
            result = HANGS
        report(output, index, result)
    position[:] = len(batch["calls"]).to_bytes(8, "big")


HANGS = {"ending": "hangs", "type": "hang", "text": "does not return"}


def main() -> None:
    with open(f"{probes.FOLDER}/batch.json", encoding="utf-8") as file:
        batch = json.load(file)
    probes.test = None
    warnings.simplefilter("ignore")
    output = os.open(f"{probes.FOLDER}/results.jsonl", probes.APPEND, 0o600)
    for call in batch["calls"]:
        for entry in call["imports"]:
            imported(**entry)
    # A call may write files wherever it runs, and print without end.
    os.chdir(os.environ["TMPDIR"])
    silence = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(silence, descriptor)
    deadline = monotonic() + batch["batch_limit_ms"] / 1000
    position = mmap.mmap(-1, 8)
    first = 0
    while first < len(batch["calls"]) and monotonic() < deadline:
        position[:] = first.to_bytes(8, "big")
        child = os.fork()
        if child == 0:
            try:
                make_calls(batch, first, position, output, deadline)
            finally:
                os._exit(0)
        _, status = os.waitpid(child, 0)
        last = int.from_bytes(position[:], "big")
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF:
            report(output, last, HANGS)
        first = last + 1
    os._exit(0)


if __name__ == "__main__":
    main()
