"""How long attaching holds a process, and what recording costs a server."""

import contextlib
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Command, medians, row, run, table

PAUSE_ROUNDS = 15
LOAD_ROUNDS = 11
LOAD_SECONDS = "0.3"
SERVERS = {
    "redis-server": (["--port", "0", "--save", "", "--unixsocket"], "INCR count"),
    "memcached": (["-t", "4", "-u", "root", "-s"], "get count"),
}


@contextlib.contextmanager
def running(command: Command) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def await_file(path: Path) -> None:
    while not path.exists():
        time.sleep(0.002)


def longest_pause(build: Path, idle_threads: int, attaches: bool) -> float:
    command: Command = [build / "bench/longest_pause", str(idle_threads)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
        assert program.stdout and program.stdout.readline() == "ready\n"
        try:
            visit: Command = [build / "bin/grapnel", "threads", "-p", str(program.pid), "--duration", "0.02"]
            run(visit if attaches else ["sleep", "0.1"])
        finally:
            program.terminate()
        return float(program.stdout.read())


def hold_times(build: Path) -> None:
    title = f"Longest pause of a busy thread over a first attachment and its end, ms ({PAUSE_ROUNDS} runs)"
    table(title, "Process", "Median", "Worst", "Median with no grapnel")
    for name, idle_threads in ("1 thread", 0), ("100 threads", 99):
        held, bare = ([longest_pause(build, idle_threads, flag) for _ in range(PAUSE_ROUNDS)] for flag in (True, False))
        row(name, *(f"{value:.2f}" for value in (statistics.median(held), max(held), statistics.median(bare))))


def throughput(build: Path, server: str, way: str) -> float:
    options, request = SERVERS[server]
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
        socket, report = Path(directory, "socket"), Path(directory, "report.json")
        threads: Command = [build / "bin/grapnel", "threads", "-o", report]
        launcher: Command = [*threads, "--"] if way == "launched" else []
        process = stack.enter_context(running([*launcher, server, *options, socket]))
        await_file(socket)
        load: Command = [build / "bench/server_load", socket, request]
        run([*load, "0.02"])
        if way == "attached":
            stack.enter_context(running([*threads, "-p", str(process.pid), "--duration", "60"]))
            while "memfd:grapnel-" not in Path(f"/proc/{process.pid}/maps").read_text():
                time.sleep(0.002)
        run([*load, "0.05"])
        rate = float(run([*load, LOAD_SECONDS]))
    return rate


def throughputs(build: Path, server: str) -> None:
    ways = "bare", "bare again", "launched", "attached"
    rates = medians(LOAD_ROUNDS, {way: partial(throughput, build, server, way) for way in ways})
    row(server, f"{rates['bare']:,.0f}", *(f"{rates[way] / rates['bare']:.3f}x" for way in ways[1:]))


def main(build: Path) -> None:
    hold_times(build)
    title = f"Requests per second over a Unix socket (median of {LOAD_ROUNDS})"
    table(title, "Server", "Bare", "Bare again", "`threads --`", "Attached")
    for server in SERVERS:
        throughputs(build, server)
