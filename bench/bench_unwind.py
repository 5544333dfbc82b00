"""grapnel_backtrace beside libunwind and glibc, on real programs' stacks and on made ones."""

import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from measure import Command, medians, row, run, table

SOURCE = Path(__file__).parent.parent
PYTHON = "import ast, argparse, inspect, json; [json.dumps(ast.dump(ast.parse(inspect.getsource(m)))) for m in (ast, argparse)]"
PERL = "use Pod::Text; for (qw(Pod/Simple.pod Pod/Text.pm)) { for $d (@INC) { Pod::Text->filter(qq($d/$_)) if -f qq($d/$_) } }"
COMPILE = ["-O2", "-S", "-o", "/dev/null", "-D_GNU_SOURCE", f"-I{SOURCE}/src", f"-I{SOURCE}/include"]
PROGRAMS: dict[str, Command] = {
    "python3": ["/usr/bin/python3", "-c", PYTHON],
    "perl": ["perl", "-e", PERL],
    "gcc": ["gcc", *COMPILE, SOURCE / "src/core/unwind/cfi.c"],
    "clang": ["clang", *COMPILE, SOURCE / "src/core/unwind/cfi.c"],
}
# gcc's driver only waits, and the samples would be of that.
SAMPLED: dict[str, Command] = {
    "python3": ["/usr/bin/python3", "-c", f"for _ in range(8): exec({PYTHON!r})"],
    "perl": ["perl", "-e", f"for $round (1..8) {{ {PERL} }}"],
    "clang": ["clang", *COMPILE, SOURCE / "bench/made_stacks.c"],
}
UNWINDERS = ["grapnel", "libunwind", "glibc"]
GLIBC_RETRIES = 5


def capture(build: Path, program: Command, unwinder: str, event: str = "malloc", **settings: str) -> list[int]:
    """Calls, frames, nanoseconds and differences, summed over the program's processes."""
    with tempfile.NamedTemporaryFile("r") as results:
        preload = str(build / "bench/libmalloc_stacks.so")
        variables = {"UNWINDER": unwinder, "UNWIND_ON": event, "UNWIND_RESULTS": results.name}
        run(program, LD_PRELOAD=preload, PYTHONMALLOC="malloc", **variables, **settings)
        return [sum(map(int, column)) for column in zip(*(line.split() for line in results))]


def capture_patiently(build: Path, program: Command, unwinder: str, event: str, **settings: str) -> list[int]:
    """Now and then glibc's faults at an interrupted instruction of clang's."""
    for _ in range(GLIBC_RETRIES if unwinder == "glibc" else 0):
        with suppress(subprocess.CalledProcessError):
            return capture(build, program, unwinder, event, **settings)
    return capture(build, program, unwinder, event, **settings)


def check_stacks(build: Path, program: Command, event: str, unwinder: str) -> None:
    """A walk that gives up early would look fast. A few differ where an interrupted instruction has no rules."""
    calls, _, _, differences = capture_patiently(build, program, unwinder, event, UNWIND_CHECK="1")
    if not calls or differences > calls / 100:
        raise SystemExit(f"{unwinder} differs from grapnel on {differences} of {calls} stacks of {program[0]}")


def time_real_stack(build: Path, program: Command, event: str, unwinder: str) -> float:
    calls, _, nanoseconds, _ = capture_patiently(build, program, unwinder, event)
    return nanoseconds / calls


def time_made_stack(build: Path, kind: str, unwinder: str) -> float:
    return float(run([build / "bench/made_stacks", unwinder, kind]))


def compare(rounds: int, measure: Callable[[str], float], unwinders: list[str], peer: str) -> list[str]:
    """Each one's time less that of reading the clock, and the peer's over grapnel's."""
    times = medians(rounds, {name: partial(measure, name) for name in ["none", *unwinders]})
    net = {name: times[name] - times["none"] for name in unwinders}
    return [*(f"{value:,.0f}" for value in net.values()), f"{net[peer] / net['grapnel']:.2f}x"]


def real_stacks(build: Path, title: str, event: str, programs: dict[str, Command], unwinders: list[str]) -> None:
    table(title, "Program", "Stacks", "Mean depth", *unwinders, "libunwind / grapnel")
    for label, program in programs.items():
        for unwinder in unwinders:
            check_stacks(build, program, event, unwinder)
        calls, frames, _, _ = capture(build, program, "grapnel", event)
        cells = compare(5, partial(time_real_stack, build, program, event), unwinders, "libunwind")
        row(label, f"{calls:,}", f"{frames / calls:.0f}", *cells)


def main(build: Path) -> None:
    real_stacks(build, "One stack at a malloc, in ns", "malloc", PROGRAMS, UNWINDERS)
    in_handler = [*UNWINDERS, "grapnel-context", "libunwind-steps"]
    real_stacks(build, "One stack at a timer's signal, in ns", "timer", SAMPLED, in_handler)
    table("One made stack, in ns", "Stack", *UNWINDERS, "Peer / grapnel", "Peer")
    for kind, rounds, peer in [("repeated", 5, "libunwind"), ("random", 5, "libunwind"), ("first", 101, "glibc")]:
        row(kind, *compare(rounds, partial(time_made_stack, build, kind), UNWINDERS, peer), peer)
