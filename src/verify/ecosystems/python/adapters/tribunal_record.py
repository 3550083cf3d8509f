"""Records each call that goes from a test into the project, one JSON object on each line."""

from __future__ import annotations

import dis
import inspect
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import tribunal_probes as probes
from tribunal_values import BRACKETS, NotWritable, ValueWriter, call_of, join, keyword

CALLS_PER_TEST_FUNCTION = 800
CALLS_PER_TEST = 120
ITEMS_FOLLOWED = 4
SCALARS = (type(None), bool, int, float, str, bytes)
RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "add": "+", "sub": "-", "mul": "*"}
OPERATORS.update({"truediv": "/", "floordiv": "//", "mod": "%", "and": "&", "or": "|", "xor": "^"})
BUILT_IN_CALLS = {"str": "str", "repr": "repr", "len": "len", "bool": "bool", "int": "int", "iter": "list", "next": "next"}


class Callee(NamedTuple):
    function: Any
    # One of "function", "result", "method", "classmethod", "staticmethod" and "property".
    kind: str
    # The module or class that has it, or the step that returned it.
    owner: Any
    name: str


def wrapped_by(value: Any) -> Iterator[FunctionType]:
    """A function, and those that it decorates."""
    for _ in range(5):
        if isinstance(value, FunctionType):
            yield value
        attributes = getattr(value, "__dict__", {}) if callable(value) else {}
        value = attributes.get("__wrapped__")


class Recorder:
    def __init__(self, product: set[str]) -> None:
        self.product = product
        self.values = ValueWriter(product)
        self.output = os.open(f"{probes.FOLDER}/calls-{os.getpid()}.jsonl", probes.APPEND, 0o600)
        self.callees: dict[CodeType, list[Callee]] = {}
        self.indexed_modules: set[str] = set()
        self.counts: Counter[tuple[str, str]] = Counter()
        self.test = ("", "")
        self.steps = 0
        self.calls_left = 0
        self.is_in_project = False
        self.started_frames: set[FrameType] = set()

    def start(self, file: str, name: str) -> bool:
        """Returns false if the test's function has given enough calls already."""
        self.test = (file, name.partition("[")[0])
        if self.counts[self.test] >= CALLS_PER_TEST_FUNCTION:
            return False
        self.is_in_project = False
        self.calls_left = CALLS_PER_TEST
        sys.settrace(self.on_call)
        return True

    def stop(self) -> None:
        sys.settrace(None)
        self.started_frames.clear()

    def index_new_modules(self) -> None:
        for name in set(sys.modules) - self.indexed_modules:
            self.indexed_modules.add(name)
            module = sys.modules[name]
            if getattr(module, "__dict__", {}).get("__file__") in self.product:
                for attribute, value in list(vars(module).items()):
                    if isinstance(value, type) and value.__module__ == name:
                        self.index_class(value)
                    elif not isinstance(value, type):
                        self.index(value, "function", name, attribute)

    def index_class(self, owner: type) -> None:
        for name, member in vars(owner).items():
            if isinstance(member, (classmethod, staticmethod)):
                self.index(member.__func__, type(member).__name__, owner, name)
            elif isinstance(member, property):
                self.index(member.fget, "property", owner, name)
            elif type(member).__name__ == "cached_property":
                self.index(getattr(member, "func", None) or member.fget, "property", owner, name)
            else:
                self.index(member, "method", owner, name)

    def index(self, value: Any, kind: str, owner: Any, name: str) -> None:
        for function in wrapped_by(value):
            self.callees.setdefault(function.__code__, []).append(Callee(function, kind, owner, name))

    def callee_of(self, frame: FrameType) -> Callee:
        """Functions that one decorator made share their code, and differ in their closures."""
        if frame.f_code not in self.callees:
            self.index_new_modules()
        variables = frame.f_locals
        found = []
        for callee in self.callees.setdefault(frame.f_code, []):
            cells = zip(frame.f_code.co_freevars, callee.function.__closure__ or ())
            if all(variables.get(name) is cell.cell_contents for name, cell in cells):
                found.append(callee)
        return min(found, key=lambda callee: (callee.name != callee.function.__name__, str(callee.owner) != callee.function.__module__))

    def on_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        if self.is_in_project or frame.f_code.co_filename not in self.product:
            return None
        step = None
        is_resumed = frame in self.started_frames
        if frame.f_code.co_flags & RESUMABLE:
            self.started_frames.add(frame)
        if not is_resumed and self.calls_left > 0:
            self.calls_left -= 1
            self.counts[self.test] += 1
            try:
                step = self.step_of(frame)
            except Exception:  # noqa: BLE001 Writing a value runs its own code, which may raise anything.
                step = None
        self.is_in_project = True
        frame.f_trace_lines = False

        def on_event(frame: FrameType, event: str, result: object) -> Any:
            if event == "return":
                self.is_in_project = False
                frame.f_trace = None
                if step is not None:
                    self.finish(frame, result, *step)
            return None if event == "return" else on_event

        return on_event

    def step_of(self, frame: FrameType) -> tuple[dict[str, Any], object]:
        """The call as Tribunal reads it, and the object that it is to initialise, if any."""
        callee = self.callee_of(frame)
        name, write = callee.name, self.values.write
        caller = frame.f_back
        while caller is not None and not self.values.is_test_code(caller.f_code.co_filename):
            caller = caller.f_back
        self.values.caller = caller
        # A test can resume a generator that only the project's own code has called.
        if frame.f_code.co_flags & RESUMABLE and name.startswith("_") and not name.endswith("__"):
            raise NotWritable
        has_receiver = callee.kind in ("method", "classmethod", "property") or name == "__new__"
        receiver, arguments = self.arguments_of(frame, callee.function, has_receiver)
        step: dict[str, Any] = {"label": name, "target": None}
        if callee.kind == "function":
            step["value"] = call_of(self.values.exported(callee.owner, name, name), arguments)
        elif callee.kind == "result":
            step["value"] = call_of(callee.owner, arguments)
        elif name in ("__init__", "__new__"):
            kind = receiver if name == "__new__" else type(receiver)
            # A metaclass is called by a class statement, which goes with each call that uses the class.
            if issubclass(kind, type) or callee.function not in wrapped_by(getattr(kind, name)):
                raise NotWritable
            step.update(label=callee.owner.__name__, value=call_of(write(kind), arguments))
            return step, receiver if name == "__init__" else None
        else:
            owner = write(receiver if has_receiver else callee.owner)
            step.update(label=f"{callee.owner.__name__}.{name}", target=owner.get("result"))
            step["value"] = join(owner, f".{name}") if callee.kind == "property" else method_call(owner, name, arguments)
        return step, None

    def arguments_of(self, frame: FrameType, function: Any, has_receiver: bool) -> tuple[Any, list[Any]]:
        """An argument that has a default is written by name, and only if it is not that default."""
        source, variables, write = frame.f_code, frame.f_locals, self.values.write
        named = source.co_argcount + source.co_kwonlyargcount
        names = list(source.co_varnames[:named])
        rest = iter(source.co_varnames[named:])
        more = list(variables[next(rest)]) if source.co_flags & inspect.CO_VARARGS else []
        more_by_name = variables[next(rest)] if source.co_flags & inspect.CO_VARKEYWORDS else {}
        defaults = dict(zip(reversed(names[: source.co_argcount]), reversed(function.__defaults__ or ())))
        defaults.update(function.__kwdefaults__ or {})
        by_position = [
            name
            for index, name in enumerate(names[: source.co_argcount])
            if name not in defaults or more or (index < source.co_posonlyargcount and variables[name] is not defaults[name])
        ]
        positional = [variables[name] for name in by_position] + more
        receiver = positional.pop(0) if has_receiver else None
        arguments = [write(value) for value in positional]
        for name in names[source.co_posonlyargcount :]:
            is_given = name not in defaults or variables[name] is not defaults[name]
            if name not in by_position and (is_given or type(variables[name]) in SCALARS):
                arguments.append(keyword(name, write(variables[name]), is_given))
        return receiver, arguments + [keyword(name, write(value)) for name, value in more_by_name.items()]

    def finish(self, frame: FrameType, result: object, step: dict[str, Any], initialised: object) -> None:
        self.steps += 1
        is_resumable = bool(frame.f_code.co_flags & RESUMABLE)
        has_returned = is_resumable or dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN")
        line = json.dumps({**step, "id": self.steps, "test_file": self.test[0], "raised": not has_returned})
        os.write(self.output, line.encode() + b"\n")
        if has_returned and not is_resumable:
            self.remember(result if initialised is None else initialised, {"result": self.steps})

    def remember(self, value: Any, written: Any) -> None:
        if type(value) in (list, tuple):
            for index, item in enumerate(value[:ITEMS_FOLLOWED]):
                if type(item) not in BRACKETS:
                    self.remember(item, join(written, f"[{index}]"))
        elif type(value) not in SCALARS and type(value) not in BRACKETS and not isinstance(value, type):
            self.values.known.setdefault(id(value), (value, written))
            if isinstance(value, FunctionType):
                self.index(value, "result", written, value.__name__)


def method_call(owner: Any, name: str, arguments: list[Any]) -> Any:
    """A special method is written as the operator that calls it."""
    if not (name.startswith("__") and name.endswith("__")):
        return call_of(join(owner, f".{name}"), arguments)
    word = name[2:-2]
    if word in BUILT_IN_CALLS:
        return join(f"{BUILT_IN_CALLS[word]}(", owner, ")")
    if word in OPERATORS:
        parts = (owner, f" {OPERATORS[word]} ", arguments[0])
        return join(*parts) if word in ("eq", "ne", "lt", "le", "gt", "ge") else join("(", *parts, ")")
    if word == "call":
        return call_of(owner, arguments)
    if word == "contains":
        return join(arguments[0], " in ", owner)
    if word == "getitem":
        return join(owner, "[", arguments[0], "]")
    if word == "setitem":
        return join(owner, "[", arguments[0], "] = ", arguments[1])
    if word == "delitem":
        return join("del ", owner, "[", arguments[0], "]")
    raise NotWritable
