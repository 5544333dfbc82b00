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
# Of the lines that grapnel prints for 100 addresses, the share that a peer must print too for its time to count.
LEAST_AGREEMENT = 0.8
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
    """How often each line number is printed in time. The tools spell names and paths differently."""
    with questions.open() as lines:
        watched = ["timeout", str(PATIENCE), *map(str, command)]
        output = subprocess.run(watched, stdin=lines, capture_output=True, env=ENVIRONMENT).stdout
    return Counter(re.findall(rb":([1-9]\d*)(?: \(discriminator \d+\))?$", output, re.MULTILINE))


def agreement(commands: dict[str, Command], questions: Path) -> dict[str, float]:
    """A tool that finds no DWARF, or no inlined calls, would look fast; that goes for grapnel too."""
    answers = {name: source_lines(command, questions) for name, command in commands.items()}
    ours = answers["grapnel sym"]
    shares = {name: (ours & theirs).total() / max(ours.total(), theirs.total(), 1) for name, theirs in answers.items()}
    if min(shares["C API"], shares["llvm-symbolizer"]) < LEAST_AGREEMENT:
        raise SystemExit(f"the answers cannot be compared: {shares}")
    return shares


def question_files(path: Path, count: int, scratch: Path) -> Iterator[Path]:
    """Other addresses for each round, so that one lucky address decides nothing."""
    for seed in range(ROUNDS[count]):
        questions = scratch / f"addresses-{seed}"
        questions.write_text("".join(f"{a:#x}\n" for a in real_binaries.random_addresses(path, count, seed)))
        yield questions


def next_round(command: Command, rounds: Iterator[Path]) -> float:
    return milliseconds(command, next(rounds))


def compare(
    build: Path, path: Path, count: int, scratch: Path, shares: dict[str, float]
) -> tuple[list[str], list[str]]:
    commands = contenders(build, path)
    files = list(question_files(path, count, scratch))
    commands = {name: command for name, command in commands.items() if shares[name] >= LEAST_AGREEMENT}
    peaks = {name: peak_megabytes(command, files[0]) for name, command in commands.items()}
    timed = {name: partial(next_round, commands[name], iter(files)) for name in commands if peaks[name]}
    times = {name: PATIENCE * 1000.0 for name in commands} | medians(len(files), timed)
    best_peer = min(times[name] for name in ("llvm-symbolizer", "addr2line") if name in times)
    ratios = [best_peer / times["grapnel sym"], times.get("libbacktrace", 0) / times["C API"]]
    cells = {name: f"{times[name]:,.1f}" if peaks[name] else f"over {times[name]:,.0f}" for name in commands}
    time_cells = [cells.get(name, "-") for name in shares] + [f"{ratio:.1f}x" if ratio else "-" for ratio in ratios]
    return time_cells, [f"{peaks[name]:.0f}" if peaks.get(name) else "-" for name in shares]


def main(build: Path) -> None:
    """The environment variable BINARIES picks some of them."""
    heads = ["File", "Addresses", *contenders(build, build)]
    table("Naming addresses, in ms", *heads, "Faster tool / grapnel sym", "libbacktrace / C API")
    memory_rows, agreement_rows = [], []
    with tempfile.TemporaryDirectory() as directory:
        for name in os.environ.get("BINARIES", "").split() or real_binaries.NAMES:
            path = real_binaries.binary(name, Path(directory))
            shares = agreement(contenders(build, path), next(question_files(path, 100, Path(directory))))
            agreement_rows.append([name, "100", *(f"{share:.0%}" for share in shares.values())])
            for count in ROUNDS:
                times, peaks = compare(build, path, count, Path(directory), shares)
                row(name, f"{count:,}", *times)
                memory_rows.append([name, f"{count:,}", *peaks])
    for title, rows in ("Peak resident memory, in MiB", memory_rows), (
        "Lines in common with grapnel sym",
        agreement_rows,
    ):
        table(title, *heads)
        for cells in rows:
            row(*cells)
