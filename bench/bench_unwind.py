"""grapnel_backtrace beside libunwind and glibc, on the stacks of real programs' malloc calls."""

import tempfile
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


def capture(build: Path, program: Command, unwinder: str) -> list[int]:
    """Calls, frames, nanoseconds and differences, summed over the program's processes."""
    with tempfile.NamedTemporaryFile("r") as results:
        preload = str(build / "bench/libmalloc_stacks.so")
        run(program, LD_PRELOAD=preload, UNWINDER=unwinder, UNWIND_RESULTS=results.name, PYTHONMALLOC="malloc")
        return [sum(map(int, column)) for column in zip(*(line.split() for line in results))]


def nanoseconds_per_stack(build: Path, program: Command, unwinder: str) -> float:
    calls, _, nanoseconds, _ = capture(build, program, unwinder)
    return nanoseconds / calls


def main(build: Path) -> None:
    unwinders = ["grapnel", "libunwind", "glibc"]
    table("One stack, in ns", "Program", "Stacks", "Mean depth", *unwinders, "libunwind / grapnel")
    for label, program in PROGRAMS.items():
        calls, frames, _, _ = capture(build, program, "grapnel")
        times = medians(
            5, {name: partial(nanoseconds_per_stack, build, program, name) for name in ["none", *unwinders]}
        )
        net = [times[name] - times["none"] for name in unwinders]
        row(label, f"{calls:,}", f"{frames / calls:.0f}", *(f"{value:.0f}" for value in net), f"{net[1] / net[0]:.2f}x")
