"""The report on the first creation that fails."""

import contextlib
import os
import re
import signal
import socket
from pathlib import Path

import pytest
from harness import await_state, marked_line, need_root, require


@pytest.fixture
def program(compiled):
    return compiled("exhaust.c")


@pytest.fixture
def task_limited_group():
    need_root()
    roots = [Path("/sys/fs/cgroup/pids"), Path("/sys/fs/cgroup")]
    group = next(filter(Path.is_dir, roots), roots[-1]) / f"grapnel-test-{os.getpid()}"
    require(os.access(group.parent, os.W_OK), "a writable pids cgroup")
    (group / "inner").mkdir(parents=True)
    try:
        require((group / "pids.max").exists(), "the pids controller")
        (group / "pids.max").write_text("20")
        yield group / "inner"
    finally:
        (group / "inner").rmdir()
        group.rmdir()


def check_report(run, limit, maximum):
    (process,) = (process for process in run.processes if process["failed_creates"])
    (failure,) = process["failures"]
    assert (failure["error"], process["failed_creates"]) == ("EAGAIN", 2)
    assert limit in failure["limit"]["name"] and failure["limit"]["maximum"] == maximum
    assert run.stderr.count("failed to create a thread: Resource temporarily unavailable (EAGAIN)") == 1
    assert limit in run.stderr and f"exhaust.c:{marked_line('exhaust.c', 'fill')}\n" in run.stderr
    if int(run.stdout):
        assert f"\n{int(run.stdout)} still running, holding" in run.stderr


def test_address_space(grapnel, program):
    check_report(grapnel.watch(program, "address_space", status=134), "RLIMIT_AS", 256 << 20)


def test_user_tasks(grapnel, program):
    check_report(grapnel.watch(program, "user_tasks", status=134), "RLIMIT_NPROC", 12)


def test_mappings(grapnel, program):
    maximum = int(Path("/proc/sys/vm/max_map_count").read_text())
    check_report(grapnel.watch(program, "mappings", status=134), "vm.max_map_count", maximum)


def test_cgroup_that_grapnel_is_in_too(grapnel, program, task_limited_group):
    launcher = ["sh", "-c", f'echo $$ > {task_limited_group}/cgroup.procs; exec "$@"', "sh"]
    check_report(grapnel.watch(program, "fill", launcher=launcher, status=134), "pids.max", 20)


def test_report_comes_while_the_program_runs(grapnel, program):
    started = grapnel.start_until_ready(program, "address_space", "wait")
    assert "failed to create a thread" in started.stderr.readline()
    assert started.poll() is None


def test_bad_argument_does_not_hide_a_later_limit(grapnel, program):
    run = grapnel.watch(program, "bad_argument", status=134)
    assert {f["error"]: f["limit"] is None for f in run.process["failures"]} == {"EINVAL": True, "EAGAIN": False}
    assert run.process["created"] == int(run.stdout)


@pytest.mark.parametrize(
    "make_ends", [os.pipe, lambda: map(socket.socket.detach, socket.socketpair())], ids=["pipe", "socket"]
)
@pytest.mark.parametrize("options", [(), ("-o", "/dev/stderr", "--interval", "0.1")], ids=["notice", "reports"])
def test_full_stderr_holds_up_no_signal(grapnel, program, make_ends, options):
    reader, writer = make_ends()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while os.write(writer, b"\n" * 4096):
            pass
    os.set_blocking(writer, True)
    started = grapnel.start_until_ready(
        program, "address_space", "wait", stderr=writer, options=options, to_file=not options
    )
    os.close(writer)
    pid = grapnel.program_pid(started)
    if options:  # until it has got past a report, which nothing else shows
        slept = lambda: int(
            re.search(r"^voluntary\S+\s+(\d+)", Path(f"/proc/{started.pid}/status").read_text(), re.M)[1]
        )
        before = slept()
        await_state(lambda: slept() > before + 3)
    started.terminate()
    await_state(lambda: not Path(f"/proc/{pid}").exists())
    with open(reader) as rest:
        notices = rest.read().count("failed to create a thread")
    assert notices == 1 or (options and notices)
    assert started.wait() == 128 + signal.SIGTERM
