"""Writes a Python value as the source code that would make it, in the form that Tribunal can vary."""

from __future__ import annotations

import ast
import builtins
import dataclasses
import enum
import functools
import math
import os
import re
import sys
import textwrap
from types import FrameType, FunctionType, ModuleType
from typing import Any

from tribunal_probes import TREE

MOST_ITEMS = 60
LONGEST_TEXT = 4000
DEEPEST = 8
BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")"), set: ("set([", "])"), frozenset: ("frozenset([", "])"), dict: ("{", "}")}


class NotWritable(Exception):
    """No source code is known that makes the value."""


def code(text: str) -> Any:
    return {"code": text}


def join(*parts: Any) -> Any:
    return {"join": [code(part) if isinstance(part, str) else part for part in parts]}


def call_of(callee: Any, arguments: list[Any]) -> Any:
    return join(callee, "(", {"arguments": arguments}, ")")


def keyword(name: str, value: Any, is_given: bool = True) -> Any:
    return {"keyword": {"name": name, "value": value, "is_given": is_given}}


def imported(text: str, module: str, member: str | None, local: str) -> Any:
    return {"name": {"text": text, "import": {"module": module, "member": member, "local": local, "found_in": found_in(module)}}}


@functools.lru_cache(maxsize=None)
def found_in(module: str) -> str | None:
    """A runner or a test can add any folder to the search path."""
    file = getattr(sys.modules.get(module.partition(".")[0]), "__file__", None) or ""
    folder = os.path.dirname(os.path.dirname(file) if file.endswith("/__init__.py") else file)
    return os.path.relpath(folder, TREE) if file.startswith(TREE) else None


@functools.lru_cache(maxsize=None)
def definitions_in(path: str) -> tuple[list[str], list[Any]]:
    with open(path, encoding="utf-8") as file:
        source = file.read()
    kinds = (ast.ClassDef, ast.FunctionDef, ast.Lambda)
    return source.split("\n"), [node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds)]


class ValueWriter:
    def __init__(self, product: set[str]) -> None:
        self.product = product
        # The objects that recorded calls gave, by their `id`. Each is kept alive, so that its `id` stays its own.
        self.known: dict[int, tuple[object, Any]] = {}
        # The frame of the test's code that makes the call being recorded.
        self.caller: FrameType | None = None

    def write(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        if depth > DEEPEST:
            raise NotWritable
        if value is None:
            return {"null": None}
        if kind is bool:
            return {"bool": value}
        if kind is int:
            return {"int": value} if abs(value) < 2**63 else code(str(value))
        if kind is float:
            return {"float": value} if math.isfinite(value) else code(f'float("{value}")')
        if kind in (str, bytes) and len(value) <= LONGEST_TEXT:
            return {"text": value.encode().decode()} if kind is str else {"bytes": value.decode("latin-1")}
        if kind in BRACKETS and len(value) <= MOST_ITEMS:
            return self.collection(value, depth + 1)
        if id(value) in self.known:
            return self.known[id(value)][1]
        if isinstance(value, enum.Enum):
            return join(self.write(kind, depth + 1), f".{value.name}")
        if isinstance(value, ModuleType):
            return imported(value.__name__, value.__name__, None, value.__name__)
        if isinstance(getattr(value, "__qualname__", None), str):
            return self.named(value, depth + 1)
        return self.constructed(value, depth + 1)

    def collection(self, value: Any, depth: int) -> Any:
        opening, closing = BRACKETS[type(value)]
        if isinstance(value, dict):
            items = [{"entry": [self.write(key, depth), self.write(item, depth)]} for key, item in value.items()]
        else:
            items = [self.write(item, depth) for item in value]
        return {"list": {"open": opening, "items": items, "close": closing}}

    def is_test_code(self, path: str) -> bool:
        return path.startswith(TREE) and path not in self.product and "site-packages" not in path

    def named(self, value: Any, depth: int) -> Any:
        """A class or a function."""
        module_name = getattr(value, "__module__", None) or "builtins"
        module = sys.modules.get(module_name)
        if self.is_test_code(getattr(module, "__file__", None) or ""):
            return self.defined(value, module, depth)
        outermost, *inner = value.__qualname__.split(".")
        owner = getattr(module, outermost, None)
        if functools.reduce(lambda outer, name: getattr(outer, name, None), inner, owner) != value:
            raise NotWritable
        if module_name == "builtins":
            return code(value.__qualname__)
        return self.exported(module_name, outermost, value.__qualname__)

    def exported(self, module_name: str, name: str, text: str) -> Any:
        """Takes a name from the outermost package that has it, which is the likeliest to have it on both sides."""
        value = getattr(sys.modules[module_name], name)
        parts = module_name.split(".")
        packages = [module_name.lstrip("_"), *(".".join(parts[: count + 1]) for count in range(len(parts)))]
        if len(parts) > 1:
            del packages[0]
        module = next(package for package in packages if getattr(sys.modules.get(package), name, None) is value)
        return imported(text, module, name, name)

    def defined(self, value: Any, module: Any, depth: int) -> Any:
        """A class or a function that a test defines. Its source goes with the call."""
        lines, nodes = definitions_in(module.__file__)
        scope = {**vars(module), **(self.caller.f_locals if self.caller else {})}
        if isinstance(value, FunctionType):
            scope.update(zip(value.__code__.co_freevars, (cell.cell_contents for cell in value.__closure__ or ())))
            found = [node for node in nodes if first_line(node) == value.__code__.co_firstlineno]
        else:
            found = [node for node in nodes if getattr(node, "name", None) == value.__name__]
            if "<locals>" in value.__qualname__ and self.caller:
                found = sorted((node for node in found if node.lineno <= self.caller.f_lineno), key=first_line)[-1:]
            else:
                found = [node for node in found if node.col_offset == 0]
        if len(found) != 1:
            raise NotWritable
        node = found[0]
        needs = [self.binding(name, scope, depth) for name in free_names(node) if name in scope]
        if not isinstance(node, ast.Lambda):
            source = textwrap.dedent("\n".join(lines[first_line(node) - 1 : node.end_lineno]))
            return {"definition": {"name": node.name, "source": code(source), "needs": needs}}
        if node.lineno != node.end_lineno:
            raise NotWritable
        text = lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()
        return {"definition": {"name": text, "source": code(""), "needs": needs}}

    def binding(self, name: str, scope: dict[str, Any], depth: int) -> Any:
        value = scope[name]
        if isinstance(value, ModuleType):
            return imported(name, value.__name__, None, name)
        known, self.known = self.known, {}
        try:
            written = self.write(value, depth)
        finally:
            self.known = known
        if name in (written.get("name", {}).get("text"), written.get("definition", {}).get("name")):
            return written
        return {"definition": {"name": name, "source": join(f"{name} = ", written), "needs": []}}

    def constructed(self, value: Any, depth: int) -> Any:
        """An object that no recorded call made."""
        kind = type(value)
        if kind in (type(iter([])), type(iter(())), type(iter("")), type(iter("é")), type(iter(range(0)))):
            _, (items,), *position = value.__reduce__()
            return call_of("iter", [self.write(items[(position and position[0]) or 0 :], depth)])
        if dataclasses.is_dataclass(value) or hasattr(kind, "_fields"):
            names = getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(value) if field.init]
            return call_of(self.named(kind, depth), [keyword(name, self.write(getattr(value, name), depth)) for name in names])
        module = sys.modules[kind.__module__]
        if (getattr(module, "__file__", None) or "").startswith(TREE):
            for name, constant in vars(module).items():
                if constant is value:
                    return self.exported(module.__name__, name, name)
            raise NotWritable
        # The standard library's values print as the code that makes them.
        text = repr(value)
        package = sys.modules[kind.__module__.lstrip("_").partition(".")[0]]
        scope = {**vars(builtins), **vars(package), package.__name__: package}
        if len(text) > LONGEST_TEXT or not eval(text, scope) == value:
            raise NotWritable
        names = [name for name in free_names(ast.parse(text)) if not hasattr(builtins, name)]
        imports = [imported("", package.__name__, None if name == package.__name__ else name, name) for name in names]
        return join(*imports, *(varied_part(part) for part in re.split(r"('[^'\\]*'|(?<![\w.])\d{1,18}(?![\w.]))", text)))


def varied_part(text: str) -> Any:
    if text.isdigit():
        return {"int": int(text)}
    return {"text": text[1:-1]} if re.fullmatch(r"'[^'\\]*'", text) else code(text)


def first_line(node: Any) -> int:
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]))


def free_names(node: Any) -> list[str]:
    """The names that a definition reads and does not bind."""
    read, bound = set(), {getattr(node, "name", None)}
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load):
            read.add(part.id)
        elif isinstance(part, ast.arg):
            bound.add(part.arg)
        elif isinstance(part, (ast.ClassDef, ast.FunctionDef)):
            bound.add(part.name)
        elif isinstance(part, ast.Name):
            bound.add(part.id)
    return sorted(read - bound)
