"""What `grapnel threads` costs, beside the bare program and preloaded ThreadSanitizer."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from managed_threads import managed_creation
from measure import Command, medians, row, run, table


def creation(build: Path, watched: Command) -> None:
    sanitizer = run(["gcc", "-print-file-name=libtsan.so"]).strip()
    table("Create and join, in µs", "Case", "Bare", "grapnel", "ThreadSanitizer", "grapnel / bare", "Added, as a share")
    for label, depth, creators in [("5 deep", 5, 1), ("50 deep", 50, 1), ("4 creators, 5 deep", 5, 4)]:
        program: Command = [build / "bench/create_join", str(4000 // creators), str(depth), str(creators)]
        # Where the scheduler puts the two threads changes the time severalfold, and by far more than grapnel does.
        for cpus in ["0", f"0-{(os.cpu_count() or 1) - 1}"]:
            pin: Command = ["taskset", "-c", cpus]
            times = medians(
                41,
                {
                    "bare": lambda: float(run([*pin, *program])) / 1000,
                    "grapnel": lambda: float(run([*watched, *pin, *program])) / 1000,
                },
            ) | medians(5, {"peer": lambda: float(run([*pin, "env", f"LD_PRELOAD={sanitizer}", *program])) / 1000})
            bare, ours, peer = times["bare"], times["grapnel"], times["peer"]
            share = f"1/{(peer - bare) / (ours - bare):.0f}" if ours > bare else "none"
            row(f"{label}, CPUs {cpus}", f"{bare:.2f}", f"{ours:.2f}", f"{peer:.0f}", f"{ours / bare:.3f}x", share)


def milliseconds(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return (time.perf_counter() - start) * 1000


def start_up(watched: Command) -> None:
    table("Start-up, in ms", "Case", "Bare", "grapnel", "Added")
    loop = "i=0; while [ $i -lt 100 ]; do /bin/true; i=$((i+1)); done"
    for label, program, share in [("`true`", ["/bin/true"], 1), ("each exec of a script", ["sh", "-c", loop], 100)]:
        times = medians(
            31, {"bare": partial(milliseconds, program), "grapnel": partial(milliseconds, [*watched, *program])}
        )
        bare, ours = times["bare"] / share, times["grapnel"] / share
        row(label, f"{bare:.2f}", f"{ours:.2f}", f"{ours - bare:.2f}")


def seconds_after_exit(command: Command) -> float:
    exited = float(run(command))
    return time.monotonic() - exited


def report(build: Path) -> None:
    formats = ["text", "json", "matrix"]
    table("From the program's exit to the end of the report, in s", "Leaked threads", "Sites", "Bare exit", *formats)
    with tempfile.TemporaryDirectory() as directory:
        for count, sites in [(10_000, 10), (10_000, 10_000), (100_000, 10), (100_000, 40_000)]:
            program: Command = [build / "bench/leak_many", str(count), str(sites)]
            commands: dict[str, Command] = {"bare": program} | {
                name: [build / "bin/grapnel", "threads", "--format", name, "-o", f"{directory}/{name}", "--", *program]
                for name in formats
            }
            times = medians(3, {name: partial(seconds_after_exit, command) for name, command in commands.items()})
            row(f"{count:,}", f"{sites:,}", *(f"{seconds:.3f}" for seconds in times.values()))


def memory(build: Path, watched: Command) -> None:
    """The outer `time` gives the peak of whichever process used the most, since it sees descendants too."""
    table("Peak resident memory, in KiB", "Joined threads", "The program", "The command")
    timed: Command = ["time", "-f", "%M"]
    for count in [1000, 10_000_000]:
        program: Command = ["taskset", "-c", "0", build / "bench/create_join", str(count), "5", "1"]
        words = subprocess.run(
            [*timed, *watched, *timed, *program], check=True, text=True, capture_output=True
        ).stderr.split()
        row(f"{count:,}", words[0], words[-1])


def main(build: Path) -> None:
    watched: Command = [build / "bin/grapnel", "threads", "--"]
    creation(build, watched)
    managed_creation(watched)
    start_up(watched)
    report(build)
    memory(build, watched)
