"""Each command, format and entry point that the other benchmarks leave out, on inputs that they do not use."""

import os
import random
import re
import resource
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench_bt import core_of, started
from measure import Command, medians, row, run, table

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
GDB = "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"


@dataclass
class Case:
    path: str
    input: str
    ours: Command
    peers: Mapping[str, Command] = field(default_factory=dict)  # the fastest is shown
    bare: Command = ()  # taken from each: the program's own time
    larger: Command = ()  # ours, on ten times the input
    stdin: str = os.devnull
    larger_stdin: str = os.devnull
    around: Callable[[], AbstractContextManager[None]] = nullcontext  # each run, and is not timed


def words(*command: str | Path) -> Command:
    return command


def milliseconds(command: Command, stdin: str = os.devnull) -> float:
    """With CLOCK=cpu, processor time: for tuning on a busy machine."""

    def clock() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime if os.environ.get("CLOCK") == "cpu" else time.perf_counter()

    with open(stdin) as source:
        start = clock()
        done = subprocess.run(command, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    if done.returncode in (1, 2, 125, 126, 127):
        raise RuntimeError(f"{command} exited with {done.returncode}")
    return (clock() - start) * 1000


def with_peak_mib(command: Command, stdin: str) -> tuple[float, float]:
    elapsed = milliseconds(["/usr/bin/time", "-f", "%M", "-o", "peak", *command], stdin)
    return elapsed, int(Path("peak").read_text().split()[-1]) / 1024


def show(case: Case) -> None:
    def timed(command: Command) -> float:
        with case.around():
            return milliseconds(command, case.stdin)

    with case.around():
        first, memory = with_peak_mib(case.ours, case.stdin)
    commands = {"ours": case.ours, **case.peers, **({"bare": case.bare} if case.bare else {})}
    rounds = 9 if first < 30 else 3 if first < 150 else 1
    times = medians(rounds, {name: partial(timed, each) for name, each in commands.items()})
    bare = times.get("bare", 0)
    cells = ["", "", ""]
    if case.peers:
        peer = min(case.peers, key=lambda name: times[name])
        cells = [peer, f"{times[peer] - bare:,.1f}", f"{(times[peer] - bare) / (times['ours'] - bare):.1f}x"]
    growth = ""
    if case.larger:
        longer, more = with_peak_mib(case.larger, case.larger_stdin)
        growth = f"{longer / times['ours']:.1f}x, {more / memory:.1f}x"
    row(case.path, case.input, f"{times['ours'] - bare:,.1f}", f"{memory:,.0f}", *cells, growth)


def threads(grapnel: Path, programs: Path) -> Iterator[Case]:
    def watch(count: int, *options: str) -> Command:
        return [grapnel, "threads", *options, "--", programs / "leak_many", str(count), str(count // 4)]

    bare: Command = [programs / "leak_many", "3000", "750"]
    sanitizer = {"ThreadSanitizer": ["env", f"LD_PRELOAD={LIBRARIES}/libtsan.so.2", *bare]}
    for form in "text", "json", "matrix", "html", "pprof", "folded":
        options = "--format", form, "-o", "out"
        yield Case(f"`threads`, {form}", "3,000 leaks", watch(3000, *options), sanitizer, bare, watch(30000, *options))
    Path("known").write_text("".join(f"frame:pool_{number}*\n" for number in range(100)))
    run(watch(3000, "-o", "small.json"))
    run(watch(30000, "-o", "large.json"))
    gates = [
        watch(n, "--suppress", "known", "--baseline", f"{size}.json") for n, size in ((3000, "small"), (30000, "large"))
    ]
    yield Case("`threads`, gates", "the same, 100 suppressions", gates[0], sanitizer, bare, gates[1])
    larger: Command = [programs / "snapshots", "30000"]
    yield Case("`<grapnel/threads.h>`, `report.h`", "3,000 leaks", [larger[0], "3000"], sanitizer, bare, larger)
    with started([programs / "many_threads", "300"]) as few, started([programs / "many_threads", "3000"]) as many:
        ours, more = (words(grapnel, "threads", "-p", str(each.pid)) for each in (few, many))
        yield Case("`threads -p`", "300 threads", ours, {"eu-stack": ["eu-stack", "-p", str(few.pid)]}, (), more)


def with_libraries(count: int) -> str:
    """A program that is linked with that many, each of which calls malloc."""
    Path("part.c").write_text("#include <stdlib.h>\nvoid *part(void) { return malloc(1); }\n")
    Path("main.c").write_text("int main(void) { return 0; }\n")
    run(["gcc", "-shared", "-fPIC", "-o", "part.so", "part.c"])
    parts = [shutil.copy("part.so", Path(f"part{number}.so").absolute()) for number in range(count)]
    run(["gcc", "-o", f"with{count}", "main.c", "-Wl,--no-as-needed", *parts])
    return f"./with{count}"


def preloads(grapnel: Path, programs: Path) -> Iterator[Case]:
    commands: dict[str, Command] = {"ls": ["ls", "/"], "gdb": ["gdb", "--version"], "clang": ["clang-19", "--version"]}
    for library in "libjemalloc.so.2", "libeatmydata.so":
        for name, command in commands.items():
            bare: Command = ["env", f"LD_PRELOAD={LIBRARIES / library}", *command]
            peer: Command = ["env", "LD_DEBUG=bindings", "LD_DEBUG_OUTPUT=bindings", *bare[1:]]
            for form in "why", "preload":
                ours: Command = [grapnel, form, LIBRARIES / library, "--", *command]
                yield Case(f"`{form}`", f"{library.split('.')[0]} in {name}", ours, {"LD_DEBUG": peer}, bare)
    jemalloc = LIBRARIES / "libjemalloc.so.2"
    bare = ["env", f"LD_PRELOAD={jemalloc}", with_libraries(30)]
    ours, more = (words(grapnel, "why", jemalloc, "--", program) for program in (bare[-1], with_libraries(300)))
    peer = ["env", "LD_DEBUG=bindings", "LD_DEBUG_OUTPUT=bindings", *bare[1:]]
    yield Case("`why`", "libjemalloc, 30 tiny libraries", ours, {"LD_DEBUG": peer}, bare, more)
    least: Command = ["/usr/bin/time", "env", f"LD_PRELOAD={programs / 'libhook_target.so'}", "ls", "/"]
    yield Case("Their floor", "a parent and an idle preload, for ls", least, {}, ["env", "ls", "/"])


def write_addresses(binary: Path, count: int) -> str:
    found = re.search(r"\.text +\w+ +(\w+) \w+ (\w+)", run(["readelf", "-SW", binary]))
    assert found
    start, size = (int(number, 16) for number in found.groups())
    Path(f"{count}.addresses").write_text("".join(f"{start + random.randrange(size):#x}\n" for _ in range(count)))
    return f"{count}.addresses"


def symbols(grapnel: Path, programs: Path) -> Iterator[Case]:
    for binary in Path("/usr/bin/x86_64-linux-gnu-as"), LIBRARIES / "libasan.so.8", LIBRARIES / "libLLVM.so.19.1":
        flags = "-e", binary, "-f", "-i", "-C"
        llvm: Command = ["llvm-symbolizer-19", *flags]
        for count in 10, 30_000:
            addresses, label = (
                write_addresses(binary, count),
                f"{count:,} in {binary.name.split('.')[0].split('-')[-1]}",
            )
            peers = {"llvm-symbolizer": llvm, **({"addr2line": ["addr2line", *flags]} if count == 10 else {})}
            ours: Command = [grapnel, "sym", *flags]
            yield Case("`sym -C`", label, ours, peers, (), ours, addresses, write_addresses(binary, 10 * count))
        ours = [grapnel, "sym", "--format=json", *flags]
        yield Case("`sym`, json", label, ours, {"llvm-symbolizer": [*llvm, "--output-style=JSON"]}, stdin=addresses)


@contextmanager
def served(pid: int, address: str) -> Iterator[None]:
    """gdbserver ends when its one client has left."""
    with subprocess.Popen(["gdbserver", "--once", "--attach", address, str(pid)], stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr and any(line.startswith(b"Listening") for line in server.stderr)
            yield
            server.wait(10)
        finally:
            server.kill()


def remote(grapnel: Path, name: str, pid: int) -> Case:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    gdb: Command = [*GDB, "-ex", "set sysroot /", "-ex", f"target remote {address}", "-ex", "thread apply all bt"]
    ours: Command = [grapnel, "bt", "--remote", address]
    return Case("`bt --remote`", name, ours, {"gdb": gdb}, around=partial(served, pid, address))


def target_calls(programs: Path, name: str, pid: int) -> Iterator[Case]:
    code = re.search(r"^(\w+)-(\w+) r-xp", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    assert code
    start, end = (int(number, 16) for number in code.groups())

    def calls(kind: str, count: int, suffix: str = "") -> Command:
        return [programs / f"target_calls{suffix}", *map(str, (pid, kind, start, end - start, count))]

    yield Case("`<grapnel/target.h>`, open", name, calls("name", 0), {"libdwfl": calls("name", 0, "_of_peer")})
    stacks: Command = [programs / "stacks_with_grapnel", "-p", str(pid)]
    yield Case("`<grapnel/target.h>`, stacks", name, stacks, {"eu-stack": ["eu-stack", "-p", str(pid)]})
    for kind, count, peer in ("name", 300, "libdwfl"), ("read", 10_000, "its floor"):
        peers = {peer: calls(kind, count, "_of_peer")}
        label = f"{count:,} in {name}"
        yield Case(f"`<grapnel/target.h>`, {kind}", label, calls(kind, count), peers, (), calls(kind, 10 * count))


def stacks(grapnel: Path, programs: Path) -> Iterator[Case]:
    waiting: dict[str, Command] = {
        "perl": ["perl", "-e", '$| = 1; print "ready\\n"; <STDIN>'],
        "node": ["node", "-e", 'console.log("ready"); process.stdin.resume()'],
    }
    for name, command in waiting.items():
        with started(command) as process, core_of(process.pid) as core:
            pid = "-p", str(process.pid)
            for form, flags in ("text", ()), ("folded", ()), ("json", ("-i", "-s")):
                peer = {" ".join(["eu-stack", *flags]): ["eu-stack", *flags, *pid]}
                yield Case(f"`bt -p`, {form}", name, [grapnel, "bt", "--format", form, *pid], peer)
            yield Case("`bt --core`", name, [grapnel, "bt", "--core", core], {"eu-stack": ["eu-stack", "--core", core]})
            for ours, theirs in ("x *alloc*", "info functions alloc"), ("lm", "info sharedlibrary"), ("k", "bt"):
                yield Case(
                    f"`shell`, `{ours}`",
                    name,
                    [grapnel, "shell", *pid, "-c", ours],
                    {"gdb": [*GDB, *pid, "-ex", theirs]},
                )
            if name == "perl":
                yield remote(grapnel, name, process.pid)
                yield from target_calls(programs, name, process.pid)
    with started([programs / "many_threads", "30"]) as few, started([programs / "many_threads", "300"]) as many:
        all_stacks, more = (words(grapnel, "shell", "-p", str(each.pid), "-c", "~*k") for each in (few, many))
        gdb: Command = [*GDB, "-p", str(few.pid), "-ex", "thread apply all bt"]
        yield Case("`shell`, `~*k`", "30 threads", all_stacks, {"gdb": gdb}, (), more)
    crash: Command = ["perl", "-e", "kill ABRT => $$"]
    yield Case(
        "`bt -- CMD`",
        "perl aborts",
        [grapnel, "bt", "--", *crash],
        {"gdb": [*GDB, "-ex", "run", "-ex", "bt", "--args", *crash]},
        crash,
    )


def traces(grapnel: Path, programs: Path) -> Iterator[Case]:
    uftrace = "uftrace", "record", "--no-sched", "--force"
    starts: dict[str, Command] = {"ls": ["ls", "/"], "as": ["as", "--version"], "python3.11d": ["python3.11d", "-V"]}
    for name, command in starts.items():
        whole = [shutil.which(str(command[0])) or "", *command[1:]]
        yield Case(
            "`trace`",
            f"{name} starts",
            [grapnel, "trace", "--", *whole],
            {"uftrace": [*uftrace, "-P", ".", *whole]},
            whole,
        )

    def work(rounds: int) -> Command:
        return ["/usr/bin/perl", "-e", f'my %h; $h{{$_ % 999}} .= sprintf "%x", $_ for 1..{rounds}']

    for name, options in ("", ()), (" --last", ("--last", "1M")), (" --min-time", ("--min-time", "5us")):
        ours, more = (
            words(grapnel, "trace", *options, "-o", f"{n}{name[-4:]}.trace", "--", *work(n)) for n in (50_000, 500_000)
        )
        yield Case(
            f"`trace{name}`", "perl", ours, {"uftrace": [*uftrace, "-P", ".", *work(50_000)]}, work(50_000), more
        )
    readers = {"text": "report", "json": "report", "tree": "replay", "perfetto": "dump --chrome"}
    readers |= {form: "dump --flame-graph" for form in ("folded", "pprof", "html")}
    for form, reader in readers.items():
        ours, more = (words(grapnel, "report", "--format", form, f"{n}.trace") for n in (50_000, 500_000))
        yield Case(
            f"`report`, {form}",
            "perl",
            ours,
            {f"uftrace {reader}": ["uftrace", *reader.split(), "--no-pager"]},
            (),
            more,
        )


def hooks(grapnel: Path, programs: Path) -> Iterator[Case]:
    library = LIBRARIES / "libpython3.11.so.1.0"
    functions = re.findall(r"^(\w+) (\w+) T (_?Py\w+)$", run(["nm", "-DS", library]), re.MULTILINE)
    Path("names").write_text(
        "\n".join({address: name for address, size, name in functions if int(size, 16) > 32}.values())
    )

    def patch(count: int, how: str = "patch") -> Command:
        return [programs / "hook_costs", how, str(count), "names", library]

    bare = patch(0, "write")
    for count in 10, 100:
        floor = {"its floor": patch(count, "write")}
        yield Case("Entry hooks, in and out", f"{count} in libpython", patch(count), floor, bare, patch(10 * count))


def main(build: Path) -> None:
    """The environment variable PARTS picks some of the functions above by name."""
    random.seed(1)
    columns = "Path", "Input", "ms", "MiB", "Peer", "Its ms", "Peer / grapnel", "Time and memory at ten times the input"
    table("Every other path", *columns)
    parts: list[Callable[[Path, Path], Iterator[Case]]] = [threads, preloads, symbols, stacks, traces, hooks]
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        try:
            for part in parts:
                if part.__name__ in os.environ.get("PARTS", part.__name__):
                    for case in part(build / "bin/grapnel", build / "bench"):
                        show(case)
        finally:
            os.chdir(build)
