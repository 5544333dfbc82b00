"""The promises of docs/attach.md: the process goes on as if nobody had come."""

import os
import signal
from pathlib import Path

import pytest
from attaching import attacher, code_of, ends_well, mappings, recorded, tell
from harness import CPU, await_state, counts, need, need_cpu, state_of

SYS_RESTART_SYSCALL = {"x86_64": "219", "aarch64": "128"}[CPU]


@pytest.mark.parametrize("scenario", ["computes", "churns", "sets_user"])
def test_busy_process_keeps_its_state(attacher, scenario):
    program = attacher.scenario(scenario)
    for _ in range(4):
        attacher.visit(program.pid)
    ends_well(program)


@pytest.mark.parametrize("scenario", ["allocates", "loads"])
def test_process_that_lives_in_malloc_or_the_loader_is_unharmed(attacher, grapnel, scenario):
    program = attacher.scenario(scenario)
    run = grapnel.finish(attacher.begin(program.pid, "--duration", "0.01"))
    assert run.status == 0 or "no thread came to a safe point" in run.stderr
    ends_well(program)


def test_timed_waits_are_neither_cut_short_nor_failed(attacher):
    calls = "nanosleep", "poll", "select", "sem_timedwait", "epoll_wait"
    programs = []
    for call in calls:
        programs.append(attacher.scenario("waits", call))
        attacher.visit(programs[-1].pid)
    for program in programs:
        assert float(program.stdout.readline()) > 0.999
        assert program.stdout.readline() == "ready\n"
        ends_well(program)


def test_sleep_goes_on_with_the_time_that_it_has_left(attacher):
    program = attacher.scenario("sleeps")
    await_state(lambda: state_of(program.pid) == "S")
    attacher.visit(program.pid)
    await_state(lambda: state_of(program.pid) == "S")
    assert Path(f"/proc/{program.pid}/syscall").read_text().split()[0] == SYS_RESTART_SYSCALL


@pytest.mark.parametrize("manner", ["spins", "sleeps", "reads"])
def test_every_register_of_aarch64_is_kept(attacher, compiled, manner):
    """In pages that BTI guards, with a signed return address."""
    need_cpu("aarch64")
    program = attacher.ready(compiled("errand_registers.c", "-mbranch-protection=standard"), manner)
    for _ in range(2):
        attacher.visit(program.pid)
    ends_well(program)


@pytest.mark.parametrize("handling", ["restart", "interrupt"])
def test_signal_during_an_errand_acts_on_the_call_as_it_would_have(attacher, handling):
    program = attacher.scenario("is_signalled", handling, flags=["-DSIGNAL_FROM_MALLOC"])
    attacher.visit(program.pid)
    ends_well(program)


def test_string_from_dlerror_stays_valid(attacher):
    program = attacher.scenario("keeps_dlerror")
    attacher.visit(program.pid)
    ends_well(program)


def test_hooks_are_taken_out(attacher):
    program = attacher.scenario("obeys")
    tell(program, "leak")
    before = code_of(program.pid, "pthread_create")
    command = attacher.attach(program.pid)
    assert code_of(program.pid, "pthread_create") != before
    attacher.leave(command)
    assert code_of(program.pid, "pthread_create") == before
    assert not any(fields[1].startswith("rwx") or "memfd:grapnel-" in fields[-1] for fields in mappings(program.pid))


def test_hooks_are_taken_out_of_what_was_forked_meanwhile(attacher):
    program = attacher.scenario("obeys")
    before = code_of(program.pid, "pthread_create")
    command = attacher.attach(program.pid)
    tell(program, "workers")
    workers = [int(program.stderr.readline()) for _ in range(2)]
    assert all(code_of(pid, "pthread_create") != before for pid in workers)
    attacher.leave(command)
    for pid in workers:
        assert code_of(pid, "pthread_create") == before
        assert not any("memfd:grapnel-" in fields[-1] for fields in mappings(pid))
    assert program.communicate()[0] == "worked\n" * 2


MALLOCS = pytest.mark.parametrize("malloc", ["", "libjemalloc.so.2"], ids=["libc", "jemalloc"])


@MALLOCS
def test_thread_that_holds_a_lock_never_waits_for_the_loader(attacher, malloc):
    """The other thread takes the loader's lock as the agent is being loaded, and then wants the first one's."""
    program = attacher.preloaded(malloc, "races_for_the_loader")
    command = attacher.begin(program.pid, "--duration", "0.01")
    tasks = f"/proc/{program.pid}/task"
    await_state(lambda: command.poll() is not None or all(state_of(tid) == "S" for tid in os.listdir(tasks)))
    ends_well(program)


@MALLOCS
def test_errand_that_finds_the_loader_or_a_fork_busy_turns_back_and_tries_again(attacher, malloc):
    for _ in range(5):
        program = attacher.preloaded(malloc, "forks_and_iterates")
        attacher.visit(program.pid)
        ends_well(program)


@pytest.mark.parametrize("call", ["write", "writev", "send", "sendmsg", "sendfile", "recv"])
def test_transfer_that_a_stop_cuts_short_is_made_whole(attacher, grapnel, compiled, call):
    program = attacher.ready(compiled("large_transfers.c"), call)
    for _ in range(3):
        run = grapnel.finish(attacher.begin(program.pid, "--duration", "0.01"))
        assert run.status == 0 or "no thread came to a safe point" in run.stderr, run.stderr
    ends_well(program)


def test_handler_ends_the_rest_of_a_transfer_as_it_would_have_ended_the_whole(attacher, grapnel, compiled):
    """The program writes when it sees a tracer, and strace holds grapnel back until it has. The child stops reading once
    it sees the rest being waited for, and then sends a signal that has SA_RESTART."""
    need("strace")
    program = attacher.ready(compiled("large_transfers.c"), "signalled")
    late = ("strace", "-f", "-o", "/dev/null", "-e", "inject=ptrace:delay_exit=100ms:when=1")

    def has_ended():
        grapnel.finish(attacher.begin(program.pid, "--duration", "0.01", launcher=late))
        return program.poll() is not None

    await_state(has_ended)
    assert program.returncode == 0


def test_malloc_that_takes_backtraces_under_its_lock(attacher):
    program = attacher.scenario("profiles_its_heap", flags=["-DUNWINDING_MALLOC"])
    attacher.visit(program.pid)
    ends_well(program)


@pytest.mark.parametrize("scenario, pause", [("forks_in_dlopen", "1300"), ("lingers_in_fork", "100")])
def test_child_that_is_forked_as_the_agent_is_loaded_can_load_libraries(attacher, scenario, pause):
    program = attacher.scenario(scenario, pause, flags=["-DFORK_IN_DLOPEN"])
    attacher.visit(program.pid)
    assert program.stdout.readline() == "loaded\n"
    ends_well(program)


@pytest.mark.slow
def test_fork_does_not_wait_for_ever_for_a_load_that_the_programs_malloc_holds_up(attacher):
    program = attacher.scenario("forks_in_dlopen", "-1", flags=["-DFORK_IN_DLOPEN"])
    attacher.begin(program.pid, "--duration", "0.01")
    assert program.stdout.readline() in ("loaded\n", "failed\n")


def guards(pid):
    """Not the gaps between a module's segments, which follow a mapping of its file."""
    found = mappings(pid)
    return [now for last, now in zip(found, found[1:]) if now[1] == "---p" and now[4] == last[4] == "0"]


def test_single_thread_is_given_no_second(attacher):
    program = attacher.scenario("obeys")
    before = guards(program.pid)
    attacher.visit(program.pid)
    assert guards(program.pid) == before, "a thread's guard page is cached"


def test_tracked_threads_outlive_the_attachment(attacher):
    """One waits inside the hook on pthread_join, and returns while its record is another thread's."""
    program = attacher.scenario("obeys")
    command = attacher.attach(program.pid)
    tell(program, "hold")
    await_state(lambda: all(state_of(tid) == "S" for tid in os.listdir(f"/proc/{program.pid}/task")))
    attacher.leave(command)
    command = attacher.attach(program.pid)
    tell(program, "leak")
    tell(program, "release")
    assert [counts(site) for site in recorded(attacher.leave(command))] == [(3, 3, 0)]
    ends_well(program)


def holdings(program):
    keys = tell(program, "count")
    status = dict(line.split(":") for line in Path(f"/proc/{program.pid}/status").read_text().splitlines())
    descriptors = os.listdir(f"/proc/{program.pid}/fd")
    return keys, descriptors, len(mappings(program.pid)), status["VmSize"], status["Threads"], status["SigCgt"]


def test_attaching_again_takes_nothing_more(attacher):
    program = attacher.scenario("obeys")
    tell(program, "leak")

    def visit():
        command = attacher.attach(program.pid)
        tell(program, "join")
        attacher.leave(command)

    visit()
    before = holdings(program)
    for _ in range(4):
        visit()
    assert holdings(program) == before


def test_next_grapnel_takes_over_from_a_killed_one(attacher):
    program = attacher.scenario("obeys")
    killed = attacher.attach(program.pid)
    tell(program, "hold")
    killed.kill()
    killed.wait()
    tell(program, "release")
    command = attacher.attach(program.pid)
    tell(program, "forget")
    assert [counts(site) for site in recorded(attacher.leave(command))] == [(2, 0, 2)]
    ends_well(program)


@pytest.mark.parametrize("scenario", ["computes", "churns"])
def test_grapnel_may_be_killed_at_any_step(attacher, scenario):
    """strace kills it while it holds a thread, and at each step of handing over."""
    need("strace")
    program = attacher.scenario(scenario)
    for call, number in [("process_vm_writev", 2), ("pwrite64", 1), ("pidfd_getfd", 2), ("sendmsg", 1)]:
        fault = ("strace", "-f", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={number}")
        killed = attacher.begin(program.pid, "--duration", "0.01", launcher=fault)
        assert killed.wait() == -signal.SIGKILL, killed.stderr.read()
    attacher.visit(program.pid)
    assert len(os.listdir(f"/proc/{program.pid}/fd")) == 3
    ends_well(program)


def test_process_that_is_stopped_at_the_end_keeps_idle_hooks(attacher, grapnel):
    program = attacher.scenario("obeys")
    command = attacher.attach(program.pid)
    program.send_signal(signal.SIGSTOP)
    await_state(lambda: state_of(program.pid) == "T")
    command.send_signal(signal.SIGINT)
    run = grapnel.finish(command)
    assert run.report and "cannot take the idle hooks out" in run.stderr and state_of(program.pid) == "T"
    program.send_signal(signal.SIGCONT)
    tell(program, "join")
    ends_well(program)
