"""Starts programs to be looked at, runs `grapnel bt`, and asks its peers."""

import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT, Run, await_state, need, output_of, require, state_of

CALLS = ["inner", "middle", "outer"]
GDB_FRAMES = """
import gdb
gdb.execute("set backtrace past-main")
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame = gdb.newest_frame()
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME:
            print("FRAME", thread.ptid[1] or thread.ptid[2], frame.pc(), frame.find_sal().line)
        frame = frame.older()
"""


class Stacks:
    def __init__(self, path, directory):
        self.path = path
        self.directory = directory
        self.started = []

    def spawn(self, *command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(command, cwd=self.directory, text=True, process_group=0, **pipes, **options)
        self.started.append(process)
        return process

    def start(self, *command, **options):
        process = self.spawn(*command, **options)
        assert process.stdout.readline() == "ready\n"
        return process

    def settle(self, process, running=0):
        await_state(lambda: [state_of(tid) for tid in tids_of(process.pid)].count("R") == running)
        return process

    def text(self, *arguments, status=0, launcher=()):
        command = [*launcher, self.path, "bt", *map(str, arguments)]
        run = subprocess.run(command, cwd=self.directory, text=True, capture_output=True, timeout=TIMEOUT)
        assert run.returncode == status, run.stderr
        return Run(run.returncode, run.stdout, run.stderr, None)

    def read(self, *arguments, **options):
        run = self.text("--format=json", *arguments, **options)
        run.report = json.loads(run.stdout)
        return run

    def threads(self, *arguments, **options):
        return self.read(*arguments, **options).report["threads"]

    def dump(self, *command):
        """The core that the kernel, or qemu-user, writes of a command that crashes."""
        pattern = Path("/proc/sys/kernel/core_pattern").read_text()
        require("qemu" in str(command[0]) or pattern[0] not in "|/@", "cores in the working directory")
        before = set(self.directory.iterdir())
        hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
        limit = 64 << 20 if hard == resource.RLIM_INFINITY else hard
        require(limit >= 64 << 20, "the right to dump core")
        process = self.spawn("prlimit", f"--core={limit}", "--stack=1000000", *command)
        assert process.wait(TIMEOUT) < 0
        return max(set(self.directory.iterdir()) - before, key=lambda path: path.name.startswith("qemu_"))

    def under_qemu(self, cpu, *command):
        """qemu-user, waiting with its stub on the socket `stub`."""
        need(f"qemu-{cpu}")
        process = self.spawn(f"qemu-{cpu}", "-L", f"/usr/{cpu}-linux-gnu", "-g", self.directory / "stub", *command)
        await_state(lambda: re.search(f"00010000 .* {self.directory}/stub", Path("/proc/net/unix").read_text()))
        return process

    def gdbserver(self, *arguments):
        """The address of a new one."""
        need("gdbserver")
        server = self.spawn("gdbserver", *map(str, arguments), stderr=subprocess.STDOUT)
        while not (line := server.stdout.readline()).startswith("Listening on port"):
            assert line
        return f"127.0.0.1:{line.split()[-1]}"

    def gcore(self, pid):
        need("gdb")
        output_of("gdb", "-nx", "-batch", "--readnever", "-p", str(pid), "-ex", f"gcore {self.directory}/gcore")
        return self.directory / "gcore"

    def clean_up(self):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        for process in self.started:  # only now: a process cannot be reaped while its tracer lives
            process.communicate()


@pytest.fixture
def bt(prefix, tmp_path):
    driver = Stacks(prefix / "bin/grapnel", tmp_path)
    yield driver
    driver.clean_up()


def tids_of(pid):
    """In the order in which they began, which is not that of their numbers once those wrap."""
    return [int(tid) for tid in os.listdir(f"/proc/{pid}/task")]


def names(thread):
    return [frame["function"] for frame in thread["frames"]]


def goes_through(thread, calls=CALLS):
    """Whether the stack is whole, and has those calls in a row."""
    return thread["complete"] and f" {' '.join(calls)} " in f" {' '.join(map(str, names(thread)))} "


def named(threads, name):
    (thread,) = (thread for thread in threads if thread["name"] == name[:15])
    return thread


def addresses(threads):
    return {t["tid"]: [int(f["address"], 16) for f in t["frames"] if not f["inlined"]] for t in threads}


def addresses_by_eu_stack(*target):
    need("eu-stack")
    parts = re.split(r"TID (\d+):", output_of("eu-stack", "-q", "-n", "0", *map(str, target)))
    found = [[int(address, 16) for address in re.findall(r"0x\w+", part)] for part in parts[2::2]]
    return dict(zip(map(int, parts[1::2]), found))


def lines(threads):
    return {t["tid"]: [(int(f["address"], 16), f["line"] or 0) for f in t["frames"]] for t in threads}


def lines_by_gdb(*target):
    """Every frame's address and line, inlined ones included."""
    need("gdb")
    script = f"python exec({GDB_FRAMES!r})"
    found = {}
    for tid, address, line in re.findall(
        r"FRAME (\d+) (\d+) (\d+)",
        output_of("gdb", "-nx", "-batch", "-iex", "set auto-load off", *map(str, target), "-ex", script),
    ):
        found.setdefault(int(tid), []).append((int(address), int(line)))
    return found
