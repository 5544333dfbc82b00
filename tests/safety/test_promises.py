"""The promises of docs/safety.md, in its order. Most run the host bare and watched, and compare what it prints."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import counts, functions, need_cpu, need_real_kernel, output_of, require


@pytest.fixture
def host(compiled):
    return compiled("host.c")


@pytest.fixture(params=["libgrapnel-agent.so", "libgrapnel-tracing-agent.so"])
def agent(prefix, request):
    (path,) = prefix.rglob(request.param)
    return path


def same_as_bare(grapnel, *command, **options):
    run = grapnel.watch(*command, **options)
    assert run.stdout == output_of(*command, **options) != ""
    return run


def test_1_recording_does_not_allocate(grapnel, host):
    same_as_bare(grapnel, host, "count_allocations")


def test_1_recording_is_no_cancellation_point(grapnel, host):
    assert same_as_bare(grapnel, host, "pending_cancel").stdout == "1 1\n"


def test_1_signal_handlers_and_forks_do_not_deadlock(grapnel, host):
    need_real_kernel()
    assert [counts(p) for p in same_as_bare(grapnel, host, "storm").processes] == [(3002, 0, 0)] + [(2, 0, 0)] * 50


def test_1_sandbox_sees_no_unusual_system_call(grapnel, host):
    need_real_kernel()
    assert [p["unjoined"] for p in grapnel.watch(host, "sandbox").processes] == [1, 2]


def test_1_sandbox_that_allows_only_exit(grapnel, host):
    need_real_kernel()
    assert grapnel.watch(host, "strict_sandbox").process["end"] == {"exit_code": 0}


def test_1_fork_in_a_handler_that_interrupts_a_creation(grapnel, host):
    need_real_kernel()
    assert grapnel.watch(host, "fork_inside_create").stdout == "0 crashes\n"


def test_2_errno_mask_alignment_and_stack_are_untouched(grapnel, host):
    same_as_bare(grapnel, host, "machine_state")


def test_2_thread_with_a_16_kib_stack_creates_threads(grapnel, host):
    assert same_as_bare(grapnel, host, "small_stack").process["created"] == 2


def test_3_longjmp_and_swapcontext_pass_through(grapnel, host):
    (site,) = same_as_bare(grapnel, host, "jumps").process["sites"]
    assert functions(site)[:2] == ["leave_unjoined", "run_coroutine"] and len(site["stack"]) == 3


@pytest.mark.parametrize("source, compiler", [("threads.cpp", "g++"), ("threads.rs", "rustc")])
def test_3_exceptions_and_panics_pass_through(grapnel, compiled, source, compiler):
    if compiler == "rustc":
        need_cpu("x86_64")
    assert grapnel.watch(compiled(source, compiler=compiler)).process["end"] == {"exit_code": 0}


def test_3_exit_cancellation_vfork_and_exec_pass_through(grapnel, compiled):
    run = grapnel.watch(compiled("processes.c"), "start", "vfork", compiled("leaks.c"), "finishes")
    assert [p["end"] for p in run.processes] == [{"exit_code": 0}] * 2


def test_4_and_5_no_thread_handler_descriptor_child_or_writable_code(grapnel, host):
    def inherit_oddities():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        os.close(0)

    assert "rwx" not in same_as_bare(grapnel, host, "surroundings", preexec_fn=inherit_oddities).stdout


def test_4_input_output_and_status_are_the_programs(grapnel):
    started = grapnel.start("sh", "-c", "cat; echo error >&2; exit 42")
    started.stdin.write("input")
    run = grapnel.finish(started)
    assert (run.stdout, run.stderr, run.status) == ("input", "error\n", 42)


def test_4_pipe_ends_when_the_program_closes_it(grapnel):
    started = grapnel.start("sh", "-c", "echo last; exec >&-; read line")
    assert started.stdout.read() == "last\n" and started.poll() is None


def test_4_environment_gains_only_two_variables(grapnel):
    watched, bare = (
        set(text.split("\0"))
        for text in (grapnel.watch("env", "-0").stdout, output_of("env", "-0", env=dict(os.environ)))
    )
    assert bare <= watched and {entry.split("=")[0] for entry in watched - bare} == {"LD_PRELOAD", "GRAPNEL_RECORDING"}


@pytest.mark.parametrize("invitation", ["", "short", "x" * 100, "x" * 88 + "/dev/null", "x" * 5000])
def test_4_agent_with_no_command_is_silent(agent, host, invitation):
    environment = {"LD_PRELOAD": agent, "GRAPNEL_RECORDING": invitation}
    assert output_of(host, "small_stack", env=environment, stderr=subprocess.STDOUT) == "done\n"


def test_5_process_that_may_not_change_its_code_runs_and_is_listed(grapnel, compiled):
    need_real_kernel()
    forbid = "import ctypes, os, sys; ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) and sys.exit(77); os.execv(sys.argv[1], sys.argv[1:])"
    run = grapnel.finish(grapnel.start("/usr/bin/python3", "-c", forbid, compiled("leaks.c"), "mixed"))
    require(run.status != 77, "PR_SET_MDWE, of Linux 6.3")
    assert run.status == 0 and "MemoryDenyWriteExecute" in run.processes[1]["unobserved_because"]


def test_6_memory_does_not_follow_the_runs_length(grapnel, host):
    need_real_kernel()
    short, long = (
        sum(map(int, re.findall(r"\d+", grapnel.watch(host, "churn_and_measure", n).stdout)))
        for n in ("1000", "100000")
    )
    assert long - short <= 16  # KiB: where the stack and heap begin varies by a few pages


def test_6_full_table_drops_counts_and_carries_on(grapnel, host):
    need_real_kernel()
    run = grapnel.watch(host, "flood", "131100", options=["--max-running", "0"], status=125)
    assert (run.process["unjoined"], run.process["dropped"], run.process["end"]) == (131072, 28, {"exit_code": 0})
    assert "not observed: 28 threads" in run.stderr


def test_6_program_runs_on_if_the_command_dies(grapnel, host):
    started = grapnel.start_until_ready(host, "outlive")
    started.kill()
    started.wait()
    run = grapnel.finish(started)
    assert (run.stdout, run.stderr) == ("child ran\n", "")


def test_7_agent_exports_nothing_and_imports_little(agent):
    assert re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "-d", agent)) == ["libc.so.6"]
    assert output_of("nm", "-D", "--defined-only", agent) == ""
    imports = output_of("nm", "-D", "--format=just-symbols", "--without-symbol-versions", agent).split()
    assert set(imports) - {"__stack_chk_fail"} == {
        "__libc_single_threaded",
        "_dl_find_object",
        "_r_debug",
        "fnmatch",
        "getauxval",
        "gnu_get_libc_version",
        "pthread_self",
        "regcomp",
        "regerror",
        "regexec",
        "regfree",
    }


def test_8_recording_is_its_owners_alone(grapnel, compiled):
    started = grapnel.start_until_ready(compiled("processes.c"), "leak", "1", "wait")
    (memory,) = (path for path in Path(f"/proc/{started.pid}/fd").iterdir() if "memfd:" in os.readlink(path))
    assert memory.stat().st_mode & 0o777 == 0o600

    environment = Path(f"/proc/{grapnel.program_pid(started)}/environ").read_bytes()
    invitation = re.search(rb"GRAPNEL_RECORDING=([^\0]*)", environment)[1]
    stranger, guest = (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in range(2))
    for client, password in [(stranger, b"0" * 32), (guest, invitation[:32])]:
        client.bind("")
        client.sendto(password, b"\0" + invitation[64:88])
    assert guest.recv(1)
    with pytest.raises(BlockingIOError):
        stranger.recv(1, socket.MSG_DONTWAIT)


@pytest.mark.parametrize("offset", ["0", "36864"], ids=["header", "rows"])
@pytest.mark.parametrize("seed", "123456")
def test_8_scribbled_recording_harms_neither_side(grapnel, host, seed, offset):
    run = grapnel.finish(grapnel.start(host, "scribble", seed, offset))
    assert run.status in (0, 125) and run.stdout == "survived\n"
