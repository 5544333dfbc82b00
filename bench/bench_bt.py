"""`grapnel bt` and the C API beside eu-stack, as whole processes; and for how long a running thread is held."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from measure import Command, medians, row, run, table

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "DEBUGINFOD_URLS"}
PYTHON = """
import sys, threading
for _ in range(99):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
"""


@contextmanager
def started(command: Command) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdout and process.stdout.readline() == b"ready\n"
        yield process


def milliseconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, env=ENVIRONMENT, check=True)
    return (time.perf_counter() - start) * 1000


def peak_megabytes(command: Command) -> float:
    timed = subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, env=ENVIRONMENT, check=True)
    return int(timed.stderr.split()[-1]) / 1024


def compare(build: Path, label: str, rounds: int, *target: str) -> None:
    """eu-stack prints no lines unless it is asked to, and so does less than any of the others."""
    commands: dict[str, Command] = {
        "text": [build / "bin/grapnel", "bt", *target],
        "api": [build / "bench/stacks_with_grapnel", *target],
        "peer": ["eu-stack", *target],
        "json": [build / "bin/grapnel", "bt", "--format=json", *target],
        "peer with lines": ["eu-stack", "-i", "-s", *target],
    }
    times = medians(rounds, {name: partial(milliseconds, command) for name, command in commands.items()})
    ratios = [times["peer"] / times["text"], times["peer"] / times["api"], times["peer with lines"] / times["json"]]
    row(label, *(f"{value:,.1f}" for value in times.values()), *(f"{ratio:.1f}x" for ratio in ratios))


@contextmanager
def core_of(pid: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as directory:
        run(["gdb", "-nx", "-batch", "--readnever", "-p", str(pid), "-ex", f"gcore {directory}/core"])
        yield f"{directory}/core"


def speed(build: Path) -> None:
    heads = ["grapnel bt", "C API", "eu-stack", "JSON, with libc's lines", "eu-stack -i -s"]
    table("Every stack, in ms", "Target", *heads, "eu-stack / bt", "eu-stack / C API", "-i -s / JSON")
    with started([build / "bench/many_threads", "1"]) as process:
        compare(build, "1 thread", 21, "-p", str(process.pid))
    with started([build / "bench/many_threads", "1000"]) as process:
        compare(build, "1,000 threads", 3, "-p", str(process.pid))
        with core_of(process.pid) as core:
            compare(build, "a core of them", 3, "--core", core)
    with started(["/usr/bin/python3", "-c", PYTHON]) as process:
        compare(build, "Python, 100 threads", 3, "-p", str(process.pid))


def growth(build: Path) -> None:
    table("Growth of `grapnel bt -p`", "Threads", "ms", "Peak MiB")
    for count in (1_000, 10_000):
        with started([build / "bench/many_threads", str(count)]) as process:
            command: Command = [build / "bin/grapnel", "bt", "-p", str(process.pid)]
            times = [milliseconds(command) for _ in range(3)]
            row(f"{count:,}", f"{statistics.median(times):,.1f}", f"{peak_megabytes(command):.0f}")


def longest_gap(process: subprocess.Popen[bytes]) -> float:
    assert process.stdin and process.stdout
    process.stdin.write(b"\n")
    return int(process.stdout.readline()) / 1e6


def held(process: subprocess.Popen[bytes], command: Command) -> float:
    longest_gap(process)
    milliseconds(command)
    return longest_gap(process)


def holding(build: Path) -> None:
    """The thread has a CPU to itself, so that it loses time only to being held."""
    first, *others = sorted(os.sched_getaffinity(0))
    table("A running thread's longest pause, in ms", "Stack in use", "grapnel bt", "Worst of 21", "eu-stack")
    for kibibytes in (4, 256, 4096):
        with started(["taskset", "-c", str(first), build / "bench/many_threads", "1", str(kibibytes)]) as process:
            os.sched_setaffinity(0, others or [first])
            os.sched_setaffinity(process.pid, others or [first])
            ours = [held(process, [build / "bin/grapnel", "bt", "-p", str(process.pid)]) for _ in range(21)]
            theirs = [held(process, ["eu-stack", "-q", "-n", "0", "-p", str(process.pid)]) for _ in range(3)]
            os.sched_setaffinity(0, [first, *others])
        cells = [statistics.median(ours), max(ours), statistics.median(theirs)]
        row(f"{kibibytes:,} KiB", *(f"{cell:.2f}" for cell in cells))


def main(build: Path) -> None:
    """The environment variable PARTS picks some of speed, growth and holding."""
    for part in (speed, growth, holding):
        if part.__name__ in os.environ.get("PARTS", part.__name__):
            part(build)
