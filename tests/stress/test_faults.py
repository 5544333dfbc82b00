"""Each allocation and each system call of the main paths fails in turn. A run must give the right result or an error."""

import contextlib
import json
import os
import random
import re
import signal
import subprocess
from dataclasses import dataclass

import pytest
from harness import LIBRARY, PROGRAMS, TIMEOUT, library_flags, need, output_of, require, state_of
from stack_harness import bt, tids_of

HERE = PROGRAMS.parent / "stress"
PROGRAM_SAYS = "child: 5\nleak: 5\n"
CHOSEN = "-f", "fib*", "--calls", "pthread_create"
# What differs from one run of a program to the next.
CHANGING = re.compile(r"pid|tid|address|seconds|history|trend|cpu_ms|outlook|.*_ns")


@dataclass
class Ending:
    status: int
    stdout: str
    stderr: str


def steady(value):
    if isinstance(value, dict):
        return {key: steady(item) for key, item in value.items() if not CHANGING.fullmatch(key)}
    return sorted(map(steady, value), key=repr) if isinstance(value, list) else value


class Path:
    """One use of the command. Making it checks the undisturbed result against how subject.c is written."""

    failure = 1

    def __init__(self, bt, compiled):
        self.bt, self.compiled = bt, compiled
        self.subject = compiled(HERE / "subject.c")
        self.file = bt.directory / "result.json"
        self.program = bt.path
        self.arguments = self.prepare()

    def run(self, *launcher):
        self.file.unlink(missing_ok=True)
        command = list(map(str, [*launcher, self.program, *self.arguments]))
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=self.bt.directory, process_group=0, **pipes) as process:
            try:
                streams = process.communicate(timeout=TIMEOUT / 4)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return Ending(-1, "", "it hangs")
        return Ending(process.returncode, *(stream.decode(errors="replace") for stream in streams))

    def result(self, ending):
        return ending.stdout

    def is_harmed(self, ending):
        return False

    def admits_a_gap(self, ending):
        return False


class Sym(Path):
    expected = "leak", "subject.c", "main"

    def prepare(self):
        need("objcopy")
        output_of(
            "objcopy", "--only-keep-debug", "--compress-debug-sections", self.subject, self.bt.directory / "debug"
        )
        output_of("objcopy", "-S", "--add-gnu-debuglink=debug", self.subject, "stripped", cwd=self.bt.directory)
        main = int(re.search(r"(\w+) T main", output_of("nm", self.subject))[1], 16)
        return "sym", "-afiCe", "stripped", *(hex(main + offset) for offset in range(0, 128, 16))


class Report(Path):
    expected = "fibonacci", "pthread_create"
    options = ("--format=tree",)

    def prepare(self):
        output_of(self.bt.path, "trace", *CHOSEN, "-o", self.bt.directory / "trace", "--", self.subject, "leak")
        return "report", "trace", *self.options


class ReportTable(Report):
    options = "--format=json", "--slowest=1"


class ReportPage(Report):
    options = ("--format=html",)


class Core(Path):
    expected = "linger", "abort", "subject.c"

    def prepare(self):
        need("zstd")
        core = self.bt.dump(self.subject, "crash")
        output_of("zstd", "-q", core, "-o", self.bt.directory / "packed")
        return "bt", "--core", "packed"


class Process(Path):
    expected = "linger", "pause", "subject.c"

    def prepare(self):
        self.process = self.bt.settle(self.bt.start(self.subject, "wait"))
        return "bt", "--format=json", "--lines=own", "-p", self.process.pid

    def is_harmed(self, ending):
        self.bt.settle(self.process)
        return [state_of(tid) for tid in tids_of(self.process.pid)] != ["S", "S"]


class Running(Path):
    """The program runs to its end, or grapnel fails before it starts."""

    failure = 125

    def result(self, ending):
        with contextlib.suppress(FileNotFoundError, ValueError):
            return json.dumps(steady(json.loads(self.file.read_text())), indent=1)
        return ""

    def is_harmed(self, ending):
        return ending.stdout != PROGRAM_SAYS and (ending.stdout or ending.status < 125)


class Threads(Running):
    expected = "linger", "run_child", '"running": 2'

    def prepare(self):
        return "threads", "--max-running=2", "-o", self.file, "--", self.subject, "leak"


class Why(Running):
    expected = "getpgrp", '"effect": "full"'

    def prepare(self):
        return "why", "--check", "-o", self.file, self.compiled(HERE / "spy.c", *LIBRARY), "--", self.subject, "leak"


class Trace(Running):
    expected = "fibonacci", '"calls": 30'

    def prepare(self):
        self.file = self.file.with_suffix(".trace")
        return "trace", *CHOSEN, "-o", self.file, "--", self.subject, "leak"

    def result(self, ending):
        read = subprocess.run(
            [self.bt.path, "report", "--format=json", self.file], capture_output=True, timeout=TIMEOUT
        )
        return json.dumps(steady(json.loads(read.stdout or "0")), indent=1)

    def admits_a_gap(self, ending):
        report = json.loads(self.result(ending)) or {}
        gaps = [report.get(gap) for gap in ("dropped", "lost", "unobserved", "skipped")]
        return any(gaps) or any(function["untimed"] for function in report.get("functions", []))


class Library(Path):
    """With the sanitize preset, this also finds what leaks on the way out of a failure."""

    expected = "linger", "pause", "subject.c", "fibonacci"

    def prepare(self):
        self.program = self.compiled(
            HERE / "inspector.c",
            *library_flags(self.bt.path.parent.parent, "--cflags", "--libs", packages=["grapnel-inspect"]),
        )
        self.process = self.bt.settle(self.bt.start(self.subject, "wait"))
        return self.subject, self.process.pid, self.bt.dump(self.subject, "crash")


class Allocations:
    def __init__(self, compiled):
        self.preload = compiled(HERE / "fail_allocation.c", *LIBRARY)

    def launcher(self, plan):
        return "env", "ASAN_OPTIONS=verify_asan_link_order=0", f"LD_PRELOAD={self.preload}", f"FAIL_ALLOCATION={plan}"

    def listed(self, directory):
        return ["allocation"] * int((directory / "allocations").read_text())


class Calls:
    whose = "command"

    def __init__(self, compiled):
        self.program = compiled(HERE / "fail_call.c")
        trial = subprocess.run([*self.launcher("0"), "/bin/true"], cwd=self.program.parent)
        require(trial.returncode == 0, "seccomp's notifications")

    def launcher(self, plan):
        return self.program, self.whose, plan

    def listed(self, directory):
        return (directory / "calls").read_text(errors="replace").splitlines()


class AgentCalls(Calls):
    whose = "agent"


def complaint_about(path, ending, right, can_speak):
    if path.is_harmed(ending):
        return "the program was harmed"
    if re.search("Sanitizer|runtime error", ending.stderr):
        return "a sanitizer's report: " + ending.stderr[:2000]
    if ending.status == 0:
        return None if path.result(ending) == right or path.admits_a_gap(ending) else "a wrong result passes as right"
    if ending.status != path.failure:
        return "the wrong status"
    return (
        None
        if re.search("^(grapnel|not observed): ", ending.stderr, re.M) or not can_speak
        else "a failure with no message"
    )


PATHS = Sym, Report, ReportTable, ReportPage, Core, Process, Library, Threads, Why, Trace
CASES = [(path, faults) for path in PATHS for faults in (Allocations, Calls)]
CASES += [(path, AgentCalls) for path in (Threads, Why, Trace)]


@pytest.mark.parametrize("sample", [6, pytest.param(None, marks=pytest.mark.slow, id="all")])
@pytest.mark.parametrize("path_type, fault_type", CASES)
def test_right_result_or_clear_error(bt, compiled, path_type, fault_type, sample):
    path, faults = path_type(bt, compiled), fault_type(compiled)
    undisturbed = path.run(*faults.launcher(0))
    right = path.result(undisturbed)
    assert undisturbed.status == 0 and all(word in right for word in path.expected), undisturbed
    count = len(faults.listed(bt.directory))
    plans = [f"{number + 1}{lasting}" for lasting in ("", "+") for number in range(count)]
    complaints, errors = [], 0
    for plan in random.Random(1).sample(plans, sample) if sample else plans:
        ending = path.run(*faults.launcher(plan))
        failed = [call for call in faults.listed(bt.directory) if call.endswith("FAILS")]
        errors += ending.status != 0
        if complaint := complaint_about(
            path, ending, right, can_speak=not any(call.startswith("write pipe:") for call in failed)
        ):
            complaints.append(f"{plan} {failed[:1]}: {complaint}: {ending.status} {ending.stderr[:200]!r}")
    assert not complaints, "\n".join(complaints)
    assert errors or sample
