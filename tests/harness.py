"""Runs grapnel, and reads its reports."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parent / "programs"
IS_EMULATED = "GRAPNEL_EMULATED_CPU" in os.environ
CPU = os.environ.get("GRAPNEL_EMULATED_CPU", os.uname().machine)
BRANCH_PROTECTION = "-fcf-protection" if CPU == "x86_64" else "-mbranch-protection=standard"
TIMEOUT = 120
LIBRARY = ("-shared", "-fPIC")
# Without libgcc, whose 32-bit package Debian does not let stand beside a cross compiler.
FOR_32_BITS = ("-m32", "-no-pie", "-nostdlib", "/usr/lib32/crt1.o", "-lc")


def require(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need(*tools):
    for tool in tools:
        require(shutil.which(tool), tool)


def need_cpu(name):
    """For what the other CPU does not have, so it skips in CI too."""
    if CPU != name:
        pytest.skip(f"only for {name}")


def need_real_kernel():
    """qemu-user cannot do it. The arm64 guest runs these."""
    if IS_EMULATED:
        pytest.skip("qemu-user cannot do this")


def need_root():
    require(os.geteuid() == 0, "root")


def need_namespaces(*kinds):
    """In a chroot, even root can make neither a user namespace nor private mounts."""
    probe = ["unshare", *(kinds or ("--pid", "--net", "--mount")), "--fork", "true"]
    require(subprocess.run(probe).returncode == 0, "the right to make namespaces")


def marked_line(source, mark):
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.replace("*/", "").rstrip().endswith(f"line: {mark}"))
    return number


def output_of(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, timeout=TIMEOUT, **options).stdout


def library_flags(prefix, *options, packages=("grapnel", "grapnel-inspect")):
    (directory,) = {path.parent for path in prefix.rglob("*.pc")}
    found = output_of("pkg-config", *options, *packages, env={**os.environ, "PKG_CONFIG_PATH": directory})
    return [*found.split(), f"-Wl,-rpath,{directory.parent}"]


def await_state(condition):
    deadline = time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a task may end as it is looked at
            if value := condition():
                return value
        time.sleep(0.005)
    pytest.fail("the state never came")


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def counts(entry):
    """Created, running and unjoined, of a process or a site."""
    return entry["created"], entry["running"], entry["unjoined"]


def functions(site):
    return [frame["function"] for frame in site["stack"]]


def threads(process):
    return [thread for site in process["sites"] for thread in site["threads"]]


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    report: dict

    @property
    def processes(self):
        return self.report["processes"]

    @property
    def process(self):
        (only,) = self.processes
        return only


class Grapnel:
    def __init__(self, path, directory):
        self.path = path
        self.directory = directory
        self.report_path = directory / "report.json"
        self.started = []

    def start(self, *command, options=(), to_file=True, launcher=(), env=None, **popen):
        self.report_path.unlink(missing_ok=True)
        output = ["-o", self.report_path] if to_file else []
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [*launcher, self.path, "threads", *output, *options, "--", *command],
            env={**os.environ, **(env or {})},
            **{"cwd": self.directory, "text": True, "start_new_session": True, **pipes, **popen},
        )
        self.started.append(process)
        return process

    def start_until_ready(self, *command, **options):
        process = self.start(*command, **options)
        while (line := process.stdout.readline()) != "ready\n":
            assert line
        return process

    def finish(self, process):
        stdout, stderr = process.communicate(timeout=TIMEOUT)
        report = json.loads(self.report_path.read_bytes()) if self.report_path.exists() else None
        return Run(process.returncode, stdout, stderr, report)

    def watch(self, *command, status=0, **options):
        run = self.finish(self.start(*command, **options))
        assert run.status == status, run.stderr
        return run

    def text(self, *command, **options):
        return self.watch(*command, to_file=False, **options).stderr

    def children(self, process):
        """All but the signal witness."""
        pids = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        return [int(pid) for pid in pids if Path(f"/proc/{pid}/comm").read_text() != "signal-witness\n"]

    def program_pid(self, process):
        (pid,) = self.children(process)
        return pid

    def clean_up(self):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
