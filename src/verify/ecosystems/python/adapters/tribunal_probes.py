"""What the probes and mutants in a changed file call. It notes which test reaches each of them."""

from __future__ import annotations

import os

# Bound now, since tests can replace the functions of `os`.
from os import close, getpid, write
from os import open as open_file

FOLDER = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "probes")
TREE = os.path.join(os.path.dirname(os.path.dirname(FOLDER)), "tree", "")
APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT

with open(f"{FOLDER}/mutants") as switched_on:
    mutants = {int(number) for number in switched_on.read().split()}

# The probes that the running test has reached, in order.
reached: dict[int, None] = {}
# The running test's file and name. With `None`, nothing is written.
test: str | None = None if mutants else "\t"


def start_test(file: str, name: str) -> None:
    global test
    reached.clear()
    if test is not None:
        test = f"{file}\t{name}".replace("\n", " ")


def hit(number: int) -> bool:
    """Returns whether the mutant of that number is switched on."""
    if number not in reached:
        reached[number] = None
        if test is not None:
            descriptor = open_file(f"{FOLDER}/hits-{getpid()}", APPEND, 0o600)
            write(descriptor, f"{number}\t{test}\n".encode("utf-8", "replace"))
            close(descriptor)
    return number in mutants
