"""What tracing costs, beside uftrace, ltrace and two readings of the clock; and how fast a trace is read."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import Command, medians, row, run, table

CALLS = 10_000_000
PYTHON = ["python3.11d", "-c", "import json; json.loads(json.dumps([{str(i): i / 3} for i in range(8000)]))"]
SQL = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 150000) select sum(i % 7) from n"


def seconds_and_kib(command: Command) -> tuple[float, int]:
    start = time.perf_counter()
    said = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command],
        check=True,
        text=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ).stderr
    return time.perf_counter() - start, int(said.split()[-1])


def seconds(command: Command) -> float:
    """With the last run's files gone first, which is no part of a run."""
    for old in "uftrace.data", "uftrace.data.old":
        shutil.rmtree(old, ignore_errors=True)
    Path("grapnel.trace").unlink(missing_ok=True)
    return seconds_and_kib(command)[0]


def number(command: Command) -> float:
    return float(run(command))


def in_the_thread(grapnel: Path, program: Path) -> None:
    def loop(kind: str, calls: int, *tracer: str | Path) -> Callable[[], float]:
        return partial(number, [*tracer, program, kind, str(calls)])

    uftrace = "uftrace", "record", "--no-sched", "--force"
    times = medians(
        5,
        {
            "clock": loop("clock", CALLS),
            "call": loop("call", CALLS),
            "library": loop("library", CALLS),
            "call grapnel": loop("call", CALLS, grapnel, "trace", "--"),
            "library grapnel": loop("library", CALLS, grapnel, "trace", "--"),
            "call uftrace": loop("call", CALLS // 5, *uftrace, "-P", "."),
            "library uftrace": loop("library", CALLS // 5, *uftrace),
            "library ltrace": loop("library", 5000, "ltrace", "-o", "/dev/null"),
        },
    )
    table("Added to each call, in the calling thread", "Call", "Tracer", "ns", "Against two clock reads")
    row("", "two clock reads", f"{times['clock']:.1f}", "1.00x")
    for label, value in times.items():
        kind, _, tracer = label.partition(" ")
        if tracer:
            added = value - times[kind]
            row(
                {"call": "own function", "library": "into libc"}[kind],
                tracer,
                f"{added:,.1f}",
                f"{added / times['clock']:,.2f}x",
            )


def whole_runs(grapnel: Path, program: Path) -> None:
    columns = "Program", "Calls", "Bare", "grapnel adds", "uftrace adds", "uftrace / grapnel", "Bytes a call"
    table("A whole run, with the recorder and its file, in ms", *columns)
    cases: dict[str, tuple[Command, Command, Command]] = {
        "small calls": ([program, "call", str(CALLS)], [], ["-P", "."]),
        "python3.11d": (PYTHON, [], ["-P", "."]),
        "sqlite3": (["sqlite3", ":memory:", SQL], ["-f", "libsqlite3!*"], ["-P", ".@libsqlite3.so", "--no-libcall"]),
    }
    for name, (command, ours, theirs) in cases.items():
        times = medians(
            3,
            {
                "bare": partial(seconds, command),
                "uftrace": partial(seconds, ["uftrace", "record", "--no-sched", "--force", *theirs, *command]),
                "grapnel": partial(seconds, [grapnel, "trace", *ours, "--", *command]),
            },
        )
        calls = json.loads(run([grapnel, "report", "--format", "json"]))["calls"]
        bare, added, peer = (
            1000 * value
            for value in (times["bare"], times["grapnel"] - times["bare"], times["uftrace"] - times["bare"])
        )
        size = Path("grapnel.trace").stat().st_size
        row(
            name,
            f"{calls:,}",
            f"{bare:,.0f}",
            f"{added:,.0f}",
            f"{peer:,.0f}",
            f"{peer / added:.1f}x",
            f"{size / calls:.1f}",
        )


def reports(grapnel: Path, program: Path) -> None:
    table("Reading a trace", "Calls", "Report", "Seconds", "MiB", "uftrace / grapnel")
    cases: dict[str, Command] = {
        "10 million small": [program, "call", str(CALLS)],
        "100 million small": [program, "call", str(10 * CALLS)],
        "python3.11d": PYTHON,
    }
    for name, command in cases.items():
        seconds(["uftrace", "record", "--no-sched", "--force", "-P", ".", *command])
        peer, memory = seconds_and_kib(["uftrace", "report"])
        row(name, "uftrace report", f"{peer:.2f}", f"{memory / 1024:.0f}", "")
        seconds([grapnel, "trace", "--", *command])
        for form in "text", "html":
            ours, memory = seconds_and_kib([grapnel, "report", "--format", form])
            row(name, form, f"{ours:.2f}", f"{memory / 1024:.0f}", f"{peer / ours:.0f}x")


def main(build: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        try:
            for part in in_the_thread, whole_runs, reports:
                part(build / "bin/grapnel", build / "bench/small_calls")
        finally:
            os.chdir(build)
