"""`grapnel sym` and the C API beside llvm-symbolizer, addr2line and libbacktrace, as whole processes."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Command, medians, row, table

sys.path.append(str(Path(__file__).parent.parent / "tools"))
import real_binaries

ROUNDS = {1: 9, 100: 5, 100_000: 7}
# A peer that needs longer is stopped, and counted as if it had finished then.
PATIENCE = 10
CHECKED_COUNT = 100
LEAST_AGREEMENT = 0.9
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "DEBUGINFOD_URLS"}


def contenders(build: Path, path: Path) -> dict[str, Command]:
    """Each prints the function, file and line of every inlined frame. libbacktrace cannot demangle, so none does."""
    return {
        "grapnel sym": [build / "bin/grapnel", "sym", "-fie", path],
        "C API": [build / "bench/name_with_grapnel", path],
        "llvm-symbolizer": ["llvm-symbolizer-19", "--no-demangle", "--output-style=GNU", "-e", path],
        "addr2line": ["addr2line", "-fie", path],
        "libbacktrace": [build / "bench/name_with_libbacktrace", path],
    }


def milliseconds(command: Command, questions: Path) -> float:
    with questions.open() as lines:
        start = time.perf_counter()
        subprocess.run(command, stdin=lines, stdout=subprocess.DEVNULL, env=ENVIRONMENT, check=True)
        return (time.perf_counter() - start) * 1000


def peak_megabytes(command: Command, questions: Path) -> float | None:
    """None if it runs out of patience."""
    with questions.open() as lines:
        watched = ["timeout", str(PATIENCE), "/usr/bin/time", "-f", "%M", *map(str, command)]
        run = subprocess.run(watched, stdin=lines, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=ENVIRONMENT)
    return None if run.returncode == 124 else int(run.stderr.split()[-1]) / 1024


def source_lines(command: Command, questions: Path) -> Counter[bytes]:
    """How often each line number is printed. The tools spell names and paths differently."""
    with questions.open() as lines:
        output = subprocess.run(command, stdin=lines, capture_output=True, env=ENVIRONMENT, check=True).stdout
    return Counter(re.findall(rb":([1-9]\d*)(?: \(discriminator \d+\))?$", output, re.MULTILINE))


def check_answers(commands: dict[str, Command], questions: Path) -> None:
    """A tool that finds no DWARF, or no inlined calls, would look fast."""
    answers = {name: source_lines(command, questions) for name, command in commands.items()}
    ours = answers["grapnel sym"]
    for name, theirs in answers.items():
        shared, most = (ours & theirs).total(), max(ours.total(), theirs.total())
        if not shared or shared < LEAST_AGREEMENT * most:
            raise SystemExit(f"{name} and grapnel sym share only {shared} of {most} lines: {commands[name]}")


def question_files(path: Path, count: int, scratch: Path) -> Iterator[Path]:
    """Other addresses for each round, so that one lucky address decides nothing."""
    for seed in range(ROUNDS[count]):
        questions = scratch / f"addresses-{seed}"
        questions.write_text("".join(f"{a:#x}\n" for a in real_binaries.random_addresses(path, count, seed)))
        yield questions


def next_round(command: Command, rounds: Iterator[Path]) -> float:
    return milliseconds(command, next(rounds))


def compare(build: Path, path: Path, count: int, scratch: Path) -> tuple[list[str], list[str]]:
    commands = contenders(build, path)
    files = list(question_files(path, count, scratch))
    peaks = {name: peak_megabytes(command, files[0]) for name, command in commands.items()}
    if count == CHECKED_COUNT:
        check_answers({name: commands[name] for name in commands if peaks[name]}, files[0])
    timed = {name: partial(next_round, commands[name], iter(files)) for name in commands if peaks[name]}
    times = {name: PATIENCE * 1000.0 for name in commands} | medians(len(files), timed)
    best_peer = min(times["llvm-symbolizer"], times["addr2line"])
    ratios = [best_peer / times["grapnel sym"], times["libbacktrace"] / times["C API"]]
    time_cells = [f"{times[name]:,.1f}" if peaks[name] else f"over {times[name]:,.0f}" for name in commands]
    return time_cells + [f"{ratio:.1f}x" for ratio in ratios], [f"{p:.0f}" if p else "-" for p in peaks.values()]


def main(build: Path) -> None:
    """The environment variable BINARIES picks some of them."""
    heads = ["File", "Addresses", *contenders(build, build)]
    table("Naming addresses, in ms", *heads, "Faster tool / grapnel sym", "libbacktrace / C API")
    memory_rows = []
    with tempfile.TemporaryDirectory() as directory:
        for name in os.environ.get("BINARIES", "").split() or real_binaries.NAMES:
            path = real_binaries.binary(name, Path(directory))
            for count in ROUNDS:
                times, peaks = compare(build, path, count, Path(directory))
                row(name, f"{count:,}", *times)
                memory_rows.append([name, f"{count:,}", *peaks])
    table("Peak resident memory, in MiB", *heads)
    for cells in memory_rows:
        row(*cells)
