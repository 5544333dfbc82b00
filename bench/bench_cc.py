"""What `grapnel cc` adds to a compilation, and what its calls cost beside hand-written ones and XRay."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from measure import Command, medians, row, run, table

HERE = Path(__file__).resolve().parent
CLANGS = "clang-14", "clang-19"
DUKTAPE = Path("/usr/share/duktape/duktape.c")
FIRST_TIME = "`--with`, first time"
RULES = {
    "IR rule": "before call re:^(malloc|printf)$ => hit(42)",
    "`$line`": "before call re:^(malloc|printf)$ => hit($line)",
    "`$arg0`, `--with`": "before call re:^(free|printf)$ => show($arg0)",
    "Machine rule": "before machine *DIV* => hit(42)",
    "Machine, `in`": "before machine RET* in re:^(main|duk_js_equals_helper|XXH64)$ => hit($line)",
    FIRST_TIME: "before call re:^(free|printf)$ => show($arg0)",
    "Machine, `$line`, no `in`": "before machine *DIV* => hit($line)",
}


def milliseconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return 1000 * (time.perf_counter() - start)


def number(command: Command) -> float:
    return float(run(command))


def compile_time(grapnel: Path, directory: Path, clang: str, source: Path, level: str, rounds: int) -> None:
    callees = directory / "show.c"
    callees.write_text('#include <stdio.h>\nvoid show(void *pointer) { printf("%p", pointer); }')
    plain: Command = [clang, level, "-w", "-c", source, "-o", directory / "out.o"]

    def wrapped(rule: str) -> Command:
        return [grapnel, "cc", "--rule", rule, *(["--with", str(callees)] if "show" in rule else []), "--", *plain]

    def with_cache(command: Command, is_new: bool) -> float:
        os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=directory) if is_new else str(directory)
        return milliseconds(command)

    contenders = {"plain": partial(milliseconds, plain)}
    contenders |= {name: partial(with_cache, wrapped(rule), name == FIRST_TIME) for name, rule in RULES.items()}
    contenders["tracking"] = partial(milliseconds, [*plain, "-Rpass=^nothing"])
    times = medians(rounds, contenders)
    base = times.pop("plain")
    row(f"{source.name} {level}", clang, f"{base:,.0f}", *(f"{value / base:.2f}x" for value in times.values()))


def compile_times(grapnel: Path, directory: Path) -> None:
    table("Compiling, when few sites match", "File", "Compiler", "Plain, ms", *RULES, "clang alone, tracking lines")
    xxhash = directory / "xxhash.c"
    xxhash.write_text("#define XXH_STATIC_LINKING_ONLY\n#define XXH_IMPLEMENTATION\n#include <xxhash.h>\n")
    for clang in CLANGS:
        compile_time(grapnel, directory, clang, HERE.parent / "tests/programs/cc/registers.c", "-O2", 21)
        compile_time(grapnel, directory, clang, DUKTAPE, "-O0", 9)
        compile_time(grapnel, directory, clang, xxhash, "-O2", 9)


def call_costs(grapnel: Path, directory: Path) -> None:
    callee = directory / "hit.c"
    callee.write_text("volatile int last; void hit(int number) { last = number; }")
    run([CLANGS[0], "-O2", "-c", callee, "-o", directory / "hit.o"])

    def built(name: str, options: Command, *flags: str) -> Command:
        wrapper: Command = [grapnel, "cc", *options, "--"] if options else []
        run(
            [*wrapper, CLANGS[0], "-O2", HERE / "inserted_calls.c", directory / "hit.o", *flags, "-o", directory / name]
        )
        return [directory / name]

    marked = built("marked", ["--time", "small"])
    xray = "-fxray-instrument", "-fxray-instruction-threshold=1", "-DFLIGHT_RECORDER"
    commands: dict[str, Command] = {
        "plain": built("plain", []),
        "a call written by hand": built("hand", [], "-DBY_HAND"),
        "an IR rule": built("rule", ["--rule", "before call small => hit(42)"]),
        "a machine rule": built("machine", ["--rule", "before machine RET* in small => hit(42)"]),
        "`--time`, alone": marked,
        "XRay's flight recorder": built("xray", [], *xray),
        "`--time`, under `grapnel trace`": [grapnel, "trace", "-o", directory / "trace", "--", *marked],
    }
    peers = {"an IR rule": "a call written by hand", "`--time`, under `grapnel trace`": "XRay's flight recorder"}
    times = medians(9, {name: partial(number, command) for name, command in commands.items()})
    plain = times.pop("plain")
    table(f"Added to a call that takes {plain:.1f} ns", "By", "ns", "Against the row above")
    for name, value in times.items():
        row(
            name,
            f"{value - plain:.1f}",
            f"{(value - plain) / (times[peers[name]] - plain):.2f}x" if name in peers else "",
        )
    same = (
        len(
            {
                run(["objdump", "--disassemble=main", directory / name]).partition("<main>:")[2]
                for name in ("hand", "rule")
            }
        )
        == 1
    )
    print(f"\nThe IR rule's machine code {'is the same as' if same else 'differs from'} the hand-written call's.")


def main(build: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        for part in call_costs, compile_times:
            part(build / "bin/grapnel", Path(directory))
