"""What `grapnel threads` adds to a thread's start in Java and in Python."""

import tempfile
from functools import partial
from pathlib import Path

from measure import Command, medians, row, run, table

HERE = Path(__file__).resolve().parent


def microseconds(command: Command) -> float:
    return float(run(command)) / 1000


def compare(language: str, program: Command, watched: Command) -> None:
    for depth in [5, 20, 50]:
        # One CPU gives the shortest and steadiest bare time, and so the least flattering ratio.
        pinned: Command = ["taskset", "-c", "0", *program, "1000", str(depth)]
        times = medians(
            21, {"bare": partial(microseconds, pinned), "grapnel": partial(microseconds, [*watched, *pinned])}
        )
        bare, ours = times["bare"], times["grapnel"]
        row(f"{language}, {depth} deep", f"{bare:.1f}", f"{ours:.1f}", f"{ours / bare:.3f}x")


def managed_creation(watched: Command) -> None:
    table("Start and join in Java and Python, in µs", "Case", "Bare", "grapnel", "grapnel / bare")
    with tempfile.TemporaryDirectory() as classes:
        run(["javac", "-d", classes, HERE / "StartThreads.java"])
        compare("Java", ["java", "-cp", classes, "StartThreads"], watched)
    compare("Python", ["/usr/bin/python3", HERE / "start_threads.py"], watched)
