"""A kernel's stacks beside gdb and drgn, and `x` on its vmlinux beside gdb, as whole processes."""

import contextlib
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from measure import Command, medians, row, run, table

sys.path.append(str(Path(__file__).parent.parent / "tools"))
from kernel_guest import SERIES, Guest, Kernel, compress, crash

ROUNDS = 3
COLUMNS = ["grapnel", "with vmlinux", "gdb", "drgn"]
GDB = ["gdb", "-nx", "-batch"]
DRGN_CPUS = """from drgn.helpers.linux import *
for cpu in (0, 2): print(prog.stack_trace(per_cpu(prog["runqueues"], cpu).curr))"""
DRGN_TASKS = """from drgn.helpers.linux import *
for task in for_each_task(prog): print(prog.stack_trace(task))"""


def milliseconds(command: Command, wanted: str) -> float:
    """NaN if it does not give the answer."""
    start = time.perf_counter()
    try:
        is_right = wanted in run(command, DEBUGINFOD_URLS="")
    except subprocess.CalledProcessError:
        is_right = False
    return (time.perf_counter() - start) * 1000 if is_right else float("nan")


def compare(title: str, wanted: str, ours: Mapping[str, Command], peers: Mapping[str, Command]) -> None:
    times = medians(ROUNDS, {name: partial(milliseconds, line, wanted) for name, line in {**ours, **peers}.items()})
    answered = {name: value for name, value in times.items() if not math.isnan(value)}
    best = min((answered[name] for name in peers if name in answered), default=None)
    cells = [f"{answered[n]:,.0f}" if n in answered else "fails" if n in times else "" for n in COLUMNS]
    row(title, *cells, *(f"{best / times[name]:.1f}x" if best and name in ours else "" for name in COLUMNS[:2]))


def measure_series(build: Path, series: str, scratch: Path) -> None:
    grapnel = build / "bin/grapnel"
    kernel = Kernel(series)
    vmlinux = kernel.vmlinux()

    def ours(*options: str | Path) -> dict[str, Command]:
        return {"grapnel": [grapnel, "bt", *options], "with vmlinux": [grapnel, "bt", *options, "--vmlinux", vmlinux]}

    with contextlib.closing(Guest(kernel, scratch)) as guest:
        # gdb cannot find the slide, so it is told.
        linked = int(run([*GDB, "-ex=p/x &_text", vmlinux]).split()[-1], 16)
        told = [*GDB, f"-ex=symbol-file -o {guest.address_of('_text') - linked} {vmlinux}"]
        every_stack = "-ex=thread apply all bt"
        live = [*told, f"-ex=target remote {guest.stub}", every_stack]
        compare(f"{series}, CPUs, live", "do_idle", ours("--remote", guest.stub), {"gdb": live})

    vmcore, script = scratch / "vmcore", scratch / "script.py"
    crash(kernel, build / "bench/crash_kernel_loader", vmcore)
    for name, dump in [("ELF", vmcore), ("kdump", compress(vmcore, series, "-c"))]:
        for what, code, wanted in [("CPUs", DRGN_CPUS, "do_idle"), ("tasks", DRGN_TASKS, "kthreadd")]:
            script.write_text(code)
            drgn: Command = ["drgn", "-q", "-c", dump, "-s", vmlinux, script]
            options = ["--tasks"] if what == "tasks" else []
            compare(f"{series}, {what}, {name} dump", wanted, ours("--core", dump, *options), {"drgn": drgn})

    search: Command = [grapnel, "shell", vmlinux, "-c", "x *startup_64"]
    listing: Command = [*GDB, "-ex=info functions startup_64$", vmlinux]
    compare(f"{series}, `x *startup_64`", "boot_params", {"with vmlinux": search}, {"gdb": listing})


def main(build: Path) -> None:
    """The environment variable SERIES picks one of the kernels."""
    table("Kernel stacks and symbols, in ms", "Task", *COLUMNS, "Faster peer / grapnel", "/ with vmlinux")
    for series in os.environ.get("SERIES", "").split() or SERIES:
        with tempfile.TemporaryDirectory() as scratch:
            measure_series(build, series, Path(scratch))
