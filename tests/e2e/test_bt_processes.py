"""`grapnel bt -p`: the stacks are right, and the process notices nothing."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import (
    CPU,
    LIBRARY,
    PROGRAMS,
    await_state,
    library_flags,
    marked_line,
    need,
    need_namespaces,
    need_root,
    output_of,
    state_of,
)
from stack_harness import *
from test_real_programs import NODE, PYTHON

AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
FRAGILE = ["in_epoll", "in_sigtimedwait", "in_timed_recv"]
HIDDEN = ["hidden_epoll", "hidden_sigtimedwait", "hidden_timed_recv"]


def switches(pid):
    return [Path(f"/proc/{tid}/status").read_text().partition("voluntary")[2] for tid in tids_of(pid)]


def ends_well(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return process.wait() == 0


@pytest.mark.parametrize(
    "compiler, options",
    [
        ("gcc", "-O2"),
        ("gcc", "-O0"),
        ("gcc", "-O2 -fno-omit-frame-pointer -no-pie"),
        ("gcc", "-O2 -fno-asynchronous-unwind-tables"),
        ("gcc", "-O2 -static -Wl,--build-id=none"),
        ("clang", "-O0 -fuse-ld=lld"),
    ],
)
def test_blocked_threads_are_read_without_being_woken(bt, compiled, compiler, options):
    jobs = [*FRAGILE, "in_long_write", "in_handler"]
    process = bt.settle(bt.start(compiled("stacks.c", *options.split(), compiler=compiler), "threads", *jobs))
    before = switches(process.pid)
    threads = bt.threads("-p", process.pid)
    assert switches(process.pid) == before
    assert [thread["tid"] for thread in threads] == tids_of(process.pid)
    assert all(goes_through(named(threads, job), [job, *CALLS]) for job in jobs)
    waits = [(named(threads, job)["state"], named(threads, job)["system_call"]) for job in jobs[1:4]]
    assert waits == [("sleeping", "rt_sigtimedwait"), ("sleeping", "recvfrom"), ("sleeping", "write")]
    frames = [frame for frame in threads[1]["frames"] if frame["function"] in CALLS]
    expected = [(marked_line("stacks.c", call), call == "inner") for call in CALLS]
    assert [(frame["line"], frame["inlined"]) for frame in frames] == expected


def test_threads_that_must_be_stopped_see_no_eintr(bt, compiled):
    process = bt.settle(bt.start(compiled("stacks.c"), "threads", *HIDDEN, "spin"), running=1)
    before = switches(process.pid)
    for _ in range(20):
        threads = bt.threads("--lines=own", "-p", process.pid)
        assert all(goes_through(named(threads, job)) for job in [*HIDDEN, "spin"])
    assert switches(process.pid)[1:-1] != before[1:-1], "none was stopped"
    assert named(threads, "spin")["state"] == "running" and ends_well(process)


def test_write_that_a_stop_would_shorten_is_left_alone(bt, compiled):
    process = bt.settle(bt.start(compiled("stacks.c"), "threads", "hidden_long_write"))
    writer = bt.threads("-p", process.pid)[1]
    assert names(writer)[-1] == "under_array" and "write short" in writer["stopped_because"]
    assert ends_well(process)


def test_transfers_in_progress_stay_whole(bt, compiled):
    process = bt.start(compiled("whole_calls.c"), "busy")
    await_state(
        lambda: "\nvoluntary_ctxt_switches:\t0\n" not in Path(f"/proc/{tids_of(process.pid)[1]}/status").read_text()
    )
    writers = [bt.threads("--lines=none", "-p", process.pid)[1] for _ in range(20)]
    assert any(goes_through(writer, ["keep_sending"]) for writer in writers) and ends_well(process)


def test_no_signal_is_lost_and_threads_may_come_and_go(bt, compiled):
    process = bt.start(compiled("stacks.c"), "threads", "take_signals", "churn")
    for _ in range(60):
        assert goes_through(named(bt.threads("--lines=own", "-p", process.pid), "take_signals"))
    assert ends_well(process)


def test_process_runs_on_if_grapnel_is_killed_while_it_traces(bt, compiled):
    process = bt.settle(bt.start(compiled("stacks.c"), "threads", "spin", "hidden_vfork"), running=1)
    status = Path(f"/proc/{tids_of(process.pid)[-1]}/status")
    tracer = bt.spawn(bt.path, "bt", "-p", str(process.pid))
    await_state(lambda: "TracerPid:\t0\n" not in status.read_text())
    tracer.kill()
    await_state(lambda: "TracerPid:\t0\n" in status.read_text())
    assert [state_of(tid) for tid in tids_of(process.pid)] == ["S", "R", "D"] and ends_well(process)


def test_uninterruptible_sleep(bt, compiled):
    process = bt.settle(bt.start(compiled("stacks.c"), "threads", "in_vfork", "hidden_vfork"))
    _, plain, hidden = bt.threads("-p", process.pid)
    assert plain["state"] == "uninterruptible" and "does not stop" in hidden["stopped_because"]
    if CPU == "x86_64":
        assert goes_through(plain) and "in_vfork" in names(hidden)
    else:  # the return address is still in a register
        assert names(plain) == ["syscall"]


def test_stopped_process_stays_stopped_and_a_running_one_can_be_kept_so(bt, compiled):
    process = bt.start(compiled("stacks.c"), "threads", "spin", "in_pause")
    assert goes_through(named(bt.threads("-p", process.pid, "--keep-stopped"), "spin"))
    threads = bt.threads("-p", process.pid)
    assert {thread["state"] for thread in threads} == {"stopped"} and goes_through(named(threads, "spin"))
    await_state(lambda: {state_of(tid) for tid in tids_of(process.pid)} == {"T"})
    process.send_signal(signal.SIGCONT)
    assert ends_well(process)


def test_process_that_is_traced_already(bt, compiled):
    launcher = bt.start(bt.path, "bt", "--", compiled("stacks.c", "-O0"), "threads", "in_pause", "spin")
    pid = int(output_of("pgrep", "-P", str(launcher.pid), "stacks"))
    await_state(lambda: state_of(tids_of(pid)[1]) == "S")
    _, blocked, running = bt.threads("-p", pid)
    assert goes_through(blocked) and f"pid {launcher.pid} traces it" in running["stopped_because"]


def test_main_thread_has_exited_and_names_stay_text(bt, compiled):
    process = bt.start(compiled("stacks.c"), "without_main")
    await_state(lambda: state_of(process.pid) == "Z")
    (thread,) = bt.threads("-p", process.pid)
    assert goes_through(thread) and thread["name"] == "left\033[1m\ufffd\n\\"
    assert r'"left\x1b[1m\xff\x0a' in bt.text("-p", thread["tid"]).stdout


@pytest.mark.parametrize("is_privileged", [True, False])
def test_program_and_library_that_were_replaced(bt, compiled, scratch, is_privileged):
    need_root()
    folder = scratch / f"replaced-{is_privileged}"
    folder.mkdir(0o755)
    program = shutil.copy(compiled("stacks.c"), folder)
    library = shutil.copy(compiled("stacks_library.c", *LIBRARY), folder / "libstacks.so")
    launcher = () if is_privileged else AS_NOBODY
    process = bt.settle(bt.start(*launcher, program, "threads", "in_library", library))
    os.replace(shutil.copy(compiled("stacks_library.c", *LIBRARY, "-DOTHER"), folder / "new"), library)
    os.replace(shutil.copy(compiled("hello.c"), folder / "new"), program)
    run = bt.read("-p", process.pid, launcher=launcher)
    assert goes_through(run.report["threads"][1], ["through_library", "in_library", *CALLS])
    assert ("libstacks.so has changed" in run.stderr) == (not is_privileged)


def test_other_mount_and_pid_namespace(bt, compiled, tmp_path):
    need_namespaces()
    script = f"mount -t tmpfs none {tmp_path}; cp $0 {tmp_path}/app; exec {tmp_path}/app threads in_pause"
    launcher = bt.start("unshare", "--mount", "--pid", "--fork", "sh", "-c", script, compiled("stacks.c"))
    assert goes_through(bt.threads("-p", int(output_of("pgrep", "-P", str(launcher.pid))))[1])


def test_text_groups_equal_stacks_and_folded_counts_them(bt, compiled):
    process = bt.settle(bt.start(compiled("stacks.c"), "threads", *["in_pause"] * 3, "in_epoll"))
    text = bt.text("-p", process.pid).stdout
    tids = ", ".join(map(str, tids_of(process.pid)[1:4]))
    assert text.startswith(f"stacks (pid {process.pid}): 5 threads, 3 different stacks\n")
    call = "pause" if CPU == "x86_64" else "ppoll"
    assert f'3 threads, sleeping in {call}: "in_pause" {tids}\n' in text and text.count("stacks!in_pause+0x") == 1
    bt.text("-p", process.pid, "-o", "%e-%p.folded")
    folded = (bt.directory / f"stacks-{process.pid}.folded").read_text().splitlines()
    assert [line.split()[-1] for line in folded] == ["1", "3", "1"]
    assert ";stacks!outer;stacks!middle;stacks!inner;stacks!in_pause;libc!" in folded[1]


@pytest.mark.parametrize(
    "command",
    [
        ("/usr/bin/python3", "-c", PYTHON),
        ("node", "-e", NODE),
        ("sh", "-c", "echo ready; exec redis-server --port 0 --unixsocket socket --save '' --loglevel warning"),
        ("sh", "-c", "echo ready; exec memcached -u root -s socket"),
    ],
    ids=["python", "node", "redis", "memcached"],
)
def test_real_programs_agree_with_peers(bt, command, request):
    need({"python": "python3", "redis": "redis-server"}.get(request.node.callspec.id, request.node.callspec.id))
    process = bt.start(*command)
    await_state(lambda: len(tids_of(process.pid)) > 4)
    bt.settle(process).send_signal(signal.SIGSTOP)
    await_state(lambda: {state_of(tid) for tid in tids_of(process.pid)} == {"T"})
    threads = bt.threads("-p", process.pid)
    assert all(thread["complete"] for thread in threads)
    assert addresses(threads) == addresses_by_eu_stack("-p", process.pid)
    if request.node.callspec.id == "memcached":
        assert lines(threads) == lines_by_gdb("-p", process.pid)


def test_java(bt, tmp_path):
    need("java", "javac")
    output_of("javac", "-d", tmp_path, PROGRAMS / "Sleeper.java")
    threads = bt.threads("-p", bt.settle(bt.start("java", "-Xint", "-cp", tmp_path, "Sleeper")).pid)
    assert len(threads) > 10 and all(thread["complete"] for thread in threads)
    assert any(frame["module"] is None for thread in threads for frame in thread["frames"])


def test_c_api(bt, compiled, prefix):
    process = bt.settle(bt.start(compiled("stacks.c", "-O0"), "threads", "in_pause"))
    start = Path(f"/proc/{process.pid}/maps").read_text().partition("-")[0]
    assert output_of(
        compiled("target_user.c", *library_flags(prefix, "--cflags", "--libs")), str(process.pid)
    ).splitlines() == [
        "sleeping complete: in_pause inner middle outer",
        f"stacks at {start} ELF",
        "job_named",
        "arrived is 1",
        "the pc is in the innermost frame",
        "0 is unmapped",
    ]


def test_processes_that_cannot_be_read(bt, compiled):
    assert "no such process" in bt.text("-p", 2**22 + 1, status=1).stderr
    zombie = bt.spawn("true")
    await_state(lambda: state_of(zombie.pid) == "Z")
    assert "zombie" in bt.text("-p", zombie.pid, status=1).stderr


def test_refusal_names_its_cause(bt, compiled):
    need_root()
    assert "another user" in bt.text("-p", os.getpid(), launcher=AS_NOBODY, status=1).stderr
    process = bt.start(*AS_NOBODY, compiled("stacks.c"), "undumpable")
    assert "PR_SET_DUMPABLE" in bt.text("-p", process.pid, launcher=AS_NOBODY, status=1).stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("", "no target"),
        ("-p x1", "not a process id"),
        ("-p 1 --core c", "more than one target"),
        ("-p 1 --format xml", "choose text, json or folded"),
        ("-p 1 --tasks", "for a kernel"),
        ("--core", "needs a value"),
        ("1234", "use -p 1234"),
        ("--core c ./app", "after --exe"),
    ],
)
def test_bad_usage(bt, arguments, message):
    assert message in bt.text(*arguments.split(), status=2).stderr
