"""Starts programs without grapnel, and attaches to them."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT, Run, await_state, require

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


class Attacher:
    def __init__(self, grapnel, compiled):
        self.grapnel = grapnel
        self.compiled = compiled

    def spawn(self, *command, **options):
        process = subprocess.Popen(command, cwd=self.grapnel.directory, start_new_session=True, **PIPES, **options)
        self.grapnel.started.append(process)
        return process

    def ready(self, *command, **options):
        process = self.spawn(*command, **options)
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        return process

    def scenario(self, *arguments, flags=(), **options):
        return self.ready(self.compiled("attached.c", *flags), *arguments, **options)

    def preloaded(self, library, *arguments):
        program = self.scenario(*arguments, env={"LD_PRELOAD": library})
        require(library in Path(f"/proc/{program.pid}/maps").read_text(), library)
        return program

    def begin(self, pid, *options, launcher=()):
        self.grapnel.report_path.unlink(missing_ok=True)
        output = ("-o", self.grapnel.report_path)
        # A shell's background job ignores SIGINT, and grapnel would keep to that.
        return self.spawn(
            "env", "--default-signal=INT", *launcher, self.grapnel.path, "threads", "-p", str(pid), *output, *options
        )

    def attach(self, pid):
        """Returns once the hooks are in, which the first report shows."""
        command = self.begin(pid, "--duration", str(TIMEOUT), "--interval", "0.1")
        await_state(lambda: self.grapnel.report_path.exists() or command.poll() is not None)
        assert command.poll() is None, command.stderr.read()
        return command

    def leave(self, command) -> Run:
        command.send_signal(signal.SIGINT)
        run = self.grapnel.finish(command)
        assert run.report and "cannot" not in run.stderr, run.stderr
        return run

    def visit(self, pid) -> Run:
        run = self.grapnel.finish(self.begin(pid, "--duration", "0.01"))
        assert run.status == 0 and "cannot" not in run.stderr and run.processes[0]["observed"], run.stderr
        return run

    def refusal(self, pid, **options):
        """The cause. It checks that a next step follows."""
        command = self.begin(pid, "--duration", "0.01", **options)
        _, message = command.communicate(timeout=TIMEOUT)
        assert command.returncode != 0 and len(message.splitlines()) == 2, message
        return message


@pytest.fixture
def attacher(grapnel, compiled):
    require(os.geteuid() == 0 or ptrace_scope() == 0, "the right to trace a sibling")
    return Attacher(grapnel, compiled)


def ptrace_scope():
    with contextlib.suppress(FileNotFoundError):
        return int(Path("/proc/sys/kernel/yama/ptrace_scope").read_text())
    return 0


def tell(program, order):
    """Has the scenario `obeys` do something. Returns how many thread-specific keys it has free."""
    program.stdin.write(order + "\n")
    program.stdin.flush()
    return int(program.stdout.readline())


def ends_well(program):
    _, errors = program.communicate(timeout=TIMEOUT)
    assert program.returncode == 0, errors


def recorded(run):
    """The sites that have a creator."""
    return [site for site in run.processes[0]["sites"] if site["stack"]]


def mappings(pid):
    return [line.split(maxsplit=5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]


def code_of(pid, function):
    """The first bytes of one of libc's functions, as they are in memory."""
    first = next(fields for fields in mappings(pid) if fields[-1].endswith("/libc.so.6"))
    symbols = subprocess.run(["nm", "-D", first[-1]], check=True, text=True, stdout=subprocess.PIPE).stdout
    offset = next(int(line.split()[0], 16) for line in symbols.splitlines() if f" {function}@@" in line)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), 16, int(first[0].split("-")[0], 16) + offset)
