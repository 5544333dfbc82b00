"""`threads -p PID --duration`: what it records, where it works, and what it refuses."""

import contextlib
import os
import resource
import shutil
import signal
import socket
import threading
from pathlib import Path

import pytest
from attaching import attacher, ends_well, mappings, recorded, tell
from harness import (
    CPU,
    FOR_32_BITS,
    LIBRARY,
    PROGRAMS,
    await_state,
    counts,
    functions,
    marked_line,
    need,
    need_namespaces,
    need_root,
    output_of,
    state_of,
)

SYS_REBOOT, SYS_MEMFD_CREATE = {"x86_64": ("169", "319"), "aarch64": ("142", "279")}[CPU]


def leak_is_seen(attacher, program, pid=None):
    command = attacher.attach(pid or program.pid)
    tell(program, "leak")
    run = attacher.leave(command)
    (site,) = recorded(run)
    assert counts(site) == (3, 3, 0) and site["start_routine"]["function"] == "stay"
    assert (functions(site)[0], site["stack"][0]["line"]) == ("leak_three", marked_line("attached.c", "leak"))
    ends_well(program)


def test_records_only_what_is_created_meanwhile(attacher):
    program = attacher.scenario("obeys")
    tell(program, "leak")
    command = attacher.attach(program.pid)
    for order in "leak", "forget", "join":
        tell(program, order)
    run = attacher.leave(command)
    assert sorted(map(counts, recorded(run))) == [(2, 0, 2), (3, 3, 0), (5, 0, 0)]
    assert run.process["observed"] and run.process["running"] == 6
    ends_well(program)


def test_process_that_creates_nothing_is_reported(attacher):
    program = attacher.scenario("obeys")
    process = attacher.visit(program.pid).process
    assert (process["pid"], counts(process), process["end"]) == (program.pid, (0, 0, 0), None)


def test_reports_when_the_process_exits(attacher, grapnel):
    program = attacher.scenario("obeys")
    command = attacher.attach(program.pid)
    tell(program, "forget")
    ends_well(program)
    run = grapnel.finish(command)
    assert run.status == 0 and [counts(site) for site in recorded(run)] == [(2, 0, 2)]


def test_reports_when_the_process_runs_another_program(attacher, grapnel):
    program = attacher.scenario("obeys")
    command = attacher.attach(program.pid)
    print("exec", file=program.stdin, flush=True)
    assert grapnel.finish(command).processes[0]["end"] == {"exec": os.path.realpath("/bin/cat")}
    assert program.communicate("still here\n")[0] == "still here\n"


@pytest.mark.parametrize("flags", [("-O0",), ("-no-pie",), ("-fsanitize=address",)], ids=" ".join)
def test_builds(attacher, flags):
    leak_is_seen(attacher, attacher.scenario("obeys", flags=flags, env={"ASAN_OPTIONS": "detect_leaks=0"}))


def test_process_whose_main_thread_has_ended(attacher):
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 9):
        pytest.skip("needs Linux 6.9")
    program = attacher.scenario("loses_main_thread")
    await_state(lambda: state_of(program.pid) == "Z")
    leak_is_seen(attacher, program)


def test_function_that_cannot_be_patched_is_hooked_through_imports(attacher):
    program = attacher.scenario("is_crowded")
    for _ in range(2):
        command = attacher.attach(program.pid)
        tell(program, "timedjoin")
        assert [counts(site) for site in recorded(attacher.leave(command))] == [(1, 0, 0)]
    ends_well(program)


@pytest.mark.parametrize("flags", [(), ("-DLARGE_TLS",)], ids=["small", "large"])
def test_process_with_a_thread_in_a_handler_and_any_amount_of_tls(attacher, flags):
    leak_is_seen(attacher, attacher.scenario("has_thread_in_handler", flags=flags))


def test_process_with_300_threads(attacher):
    leak_is_seen(attacher, attacher.scenario("has_many_threads"))


def test_forked_child_is_left_out(attacher):
    program = attacher.scenario("obeys")
    command = attacher.attach(program.pid)
    tell(program, "fork")
    assert counts(attacher.leave(command).process) == (0, 0, 0)
    ends_well(program)


def test_children_are_not_observed_and_no_gate_passes(attacher, grapnel, tmp_path):
    program = attacher.ready("sh", "-c", "exec 3<&0; cat <&3 & echo ready; echo $!; wait; read line")
    child = int(program.stdout.readline())
    await_state(lambda: Path(f"/proc/{child}/comm").read_text() == "cat\n")
    (tmp_path / "known").write_text("program:cat\n")
    for how in (), ("--duration", "0.01"):
        run = grapnel.finish(attacher.begin(program.pid, *how, "--max-running", "0"))
        assert run.status == 125 and [(each["pid"], each["observed"]) for each in run.processes[1:]] == [(child, False)]
        assert f"use -p {child}" in run.processes[1]["unobserved_because"]
        assert grapnel.finish(attacher.begin(program.pid, *how, "--max-running=0", "--suppress=known")).status == 0
    command = attacher.attach(program.pid)
    os.kill(child, signal.SIGKILL)
    await_state(lambda: not Path(f"/proc/{child}").exists())
    assert [each["pid"] for each in attacher.leave(command).processes] == [program.pid, child]


def test_java_gives_its_own_stack_and_runs_on(attacher):
    need("java")
    program = attacher.ready("java", PROGRAMS / "Attached.java")
    for _ in range(2):
        command = attacher.attach(program.pid)
        tell(program, "leak")
        sites = recorded(attacher.leave(command))
        assert any(frame["function"] == "Attached.leak" for site in sites for frame in site["managed_stack"])
        tell(program, "leak")
    ends_well(program)


@pytest.mark.parametrize("flags", ["", "-s -w"], ids=["whole", "stripped"])
def test_go_that_uses_c(attacher, tmp_path, flags):
    need("go")
    output_of("go", "build", "-ldflags", flags, PROGRAMS / "attached.go", cwd=tmp_path)
    program = attacher.ready(tmp_path / "attached")
    for _ in range(2):
        command = attacher.attach(program.pid)
        for _ in range(3):
            tell(program, "leak")
        sites = recorded(attacher.leave(command))
        assert any(
            counts(site) == (3, 3, 0) and (flags or site["start_routine"]["function"] == "stay") for site in sites
        )
        tell(program, "leak")
    ends_well(program)


def test_filter_that_allows_attaching(attacher):
    need_root()
    leak_is_seen(attacher, attacher.scenario("is_filtered", SYS_REBOOT))


def container(attacher, root, *options):
    """Has the program, libc and the loader, and runs as nobody. Returns the program's pid out here too."""
    need_root()
    need_namespaces()
    program = attacher.compiled("attached.c")
    for library in (word for word in output_of("ldd", program).split() if word.startswith("/")):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])
    shutil.copy(program, root / "only-in-here")
    (root / "proc").mkdir()
    apart = ("--mount", "--pid", "--net", "--ipc", "--fork", "--root", root, "--setuid", "65534", "--setgid", "65534")
    started = attacher.ready("unshare", *apart, *options, "/only-in-here", "obeys")
    return started, int(Path(f"/proc/{started.pid}/task/{started.pid}/children").read_text())


def test_container_without_grapnels_files(attacher, tmp_path):
    leak_is_seen(attacher, *container(attacher, tmp_path / "root", "--mount-proc"))


def test_refuses_container_without_proc(attacher, tmp_path):
    program, pid = container(attacher, tmp_path / "root")
    assert "needs its own /proc" in attacher.refusal(pid)
    assert len(os.listdir(f"/proc/{pid}/fd")) == 3
    ends_well(program)


def is_refused_unharmed(attacher, program, cause, **options):
    before = mappings(program.pid)
    assert cause in attacher.refusal(program.pid, **options)
    assert mappings(program.pid) == before
    ends_well(program)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["stays_in_handler"], "in a signal handler"),
        (["has_thread_stuck_in_malloc"], "has interrupted malloc"),
        (["stays_in_callback"], "in dl_iterate_phdr"),
        (["waits_for_all"], "a system call that a stop could harm"),
        (["has_two_libcs"], "more than one libc"),
        (["has_no_room"], "no room at the end of a page"),
        (["has_old_glibc"], "older than 2.35"),
        (["is_strict"], "seccomp's strict mode"),
        (["is_filtered", SYS_MEMFD_CREATE], "forbids memfd_create" if os.geteuid() == 0 else "may not read"),
        (["is_filtered", SYS_REBOOT, "one thread only"], "different seccomp filters"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_refuses_unsafe_state(attacher, arguments, cause):
    program = attacher.scenario(*arguments)
    await_state(lambda: state_of(program.pid) == "S")
    is_refused_unharmed(attacher, program, cause)


def test_refuses_collector_that_has_threads_to_suspend(attacher):
    program = attacher.preloaded("libgc.so.1", "obeys")
    attacher.visit(program.pid)
    tell(program, "leak")
    is_refused_unharmed(attacher, program, "suspends threads with signals")


def test_refuses_threads_under_thread_sanitizer(attacher):
    program = attacher.scenario("obeys", flags=["-fsanitize=thread"], env={"TSAN_OPTIONS": "report_bugs=0"})
    tell(program, "leak")
    assert "its own malloc and fork" in attacher.refusal(program.pid)
    ends_well(program)


def test_refuses_threads_that_cannot_be_given_a_helper(attacher):
    program = attacher.scenario("obeys")
    tell(program, "leak")
    size = int(Path(f"/proc/{program.pid}/statm").read_text().split()[0]) * resource.getpagesize()
    resource.prlimit(program.pid, resource.RLIMIT_AS, (size + 2**20, resource.RLIM_INFINITY))
    assert "cannot create a thread" in attacher.refusal(program.pid)
    resource.prlimit(program.pid, resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    leak_is_seen(attacher, program)


def test_refuses_filter_that_it_may_not_read(attacher):
    need_root()
    program = attacher.scenario("is_filtered", SYS_REBOOT)
    tell(program, "count")
    is_refused_unharmed(attacher, program, "may not read", launcher=("setpriv", "--bounding-set=-sys_admin"))


def test_refuses_shadow_stack(attacher, tmp_path):
    """Few machines have one, so grapnel is shown the status that Linux documents for it."""
    need_root()
    need_namespaces()
    program = attacher.scenario("obeys")
    tell(program, "count")
    status = Path(f"/proc/{program.pid}/status")
    (tmp_path / "status").write_text("x86_Thread_features:\tshstk \n" + status.read_text())
    launcher = ("unshare", "--mount", "sh", "-c", f'mount --bind status {status} && exec "$@"', "sh")
    is_refused_unharmed(attacher, program, "shadow stack", launcher=launcher)


def test_refuses_emulated_process(attacher, compiled):
    emulator = f"qemu-{os.uname().machine}"
    need(emulator)
    program = attacher.ready(emulator, compiled("idle.c"))
    await_state(lambda: state_of(program.pid) == "S")
    is_refused_unharmed(attacher, program, "emulator")


def test_refuses_child_that_a_fork_left_with_the_loader_locked(attacher, compiled):
    program = attacher.spawn(compiled("attached.c"), "orphans_the_loaders_lock")
    assert "in the loader" in attacher.refusal(int(program.stdout.readline()))
    ends_well(program)


def test_refuses_while_another_thread_is_stuck_in_the_loader(attacher, compiled):
    program = attacher.scenario("stays_in_loader", compiled("attached.c", *LIBRARY, "-DAS_LIBRARY"))
    await_state(lambda: state_of(program.pid) == "S")
    is_refused_unharmed(attacher, program, "in the loader")


@pytest.mark.parametrize(
    "compiler, flags, cause",
    [("gcc", ["-static"], "statically linked"), ("musl-gcc", [], "musl"), ("gcc", FOR_32_BITS, "32-bit")],
    ids=["static", "musl", "32-bit"],
)
def test_refuses_other_kinds_of_program(attacher, compiled, compiler, flags, cause):
    is_refused_unharmed(attacher, attacher.ready(compiled("idle.c", *flags, compiler=compiler)), cause)


def test_refuses_static_go(attacher, tmp_path):
    need("go")
    source = 'package main\nimport "syscall"\n'
    source += 'func main() { syscall.Write(1, []byte("ready\\n")); syscall.Read(0, make([]byte, 1)) }\n'
    (tmp_path / "idle.go").write_text(source)
    output_of("go", "build", "idle.go", cwd=tmp_path)
    program = attacher.ready(tmp_path / "idle")
    assert "statically linked" in attacher.refusal(program.pid)
    hint = attacher.grapnel.finish(attacher.begin(program.pid)).stderr
    assert "linked dynamically" in hint and "--duration" not in hint
    ends_well(program)


def test_refuses_stopped_process_and_leaves_it_stopped(attacher):
    program = attacher.scenario("obeys")
    program.send_signal(signal.SIGSTOP)
    await_state(lambda: state_of(program.pid) == "T")
    assert "kill -CONT" in attacher.refusal(program.pid) and state_of(program.pid) == "T"
    program.send_signal(signal.SIGCONT)
    ends_well(program)


def test_refuses_traced_process(attacher):
    need("strace")
    program = attacher.scenario("obeys")
    tracer = attacher.spawn("strace", "-o", "/dev/null", "-p", str(program.pid))
    assert "attached" in tracer.stderr.readline()
    is_refused_unharmed(attacher, program, f"pid {tracer.pid} traces it")


@pytest.mark.parametrize(
    "limit, value, cause", [(resource.RLIMIT_FSIZE, 4096, "--fsize"), (resource.RLIMIT_NOFILE, 3, "--nofile")]
)
def test_refuses_process_at_a_limit(attacher, limit, value, cause):
    program = attacher.scenario("obeys")
    tell(program, "count")
    resource.prlimit(program.pid, limit, (value, value))
    is_refused_unharmed(attacher, program, cause)


def test_says_which_permission_is_missing(attacher):
    need_root()
    as_nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    program = attacher.scenario("obeys")
    command = attacher.spawn(*as_nobody, attacher.grapnel.path, "threads", "-p", str(program.pid), "--duration", "1")
    assert "as root with CAP_SYS_PTRACE" in command.communicate()[1] and command.returncode != 0


def test_refuses_process_that_runs_under_grapnel(attacher, grapnel, compiled):
    started = grapnel.start_until_ready(compiled("attached.c"), "obeys", to_file=False)
    assert "leave out --duration" in attacher.refusal(grapnel.program_pid(started))
    ends_well(started)


def test_refuses_second_attachment_and_keeps_the_first(attacher, grapnel):
    program = attacher.scenario("obeys")
    first = attacher.attach(program.pid)
    second = attacher.spawn(grapnel.path, "threads", "-p", str(program.pid), "--duration", "1")
    assert "leave out --duration" in second.communicate()[1]
    tell(program, "leak")
    assert [counts(site) for site in recorded(attacher.leave(first))] == [(3, 3, 0)]


SERVERS = {
    "redis-server": (
        ["--port", "0", "--unixsocket", "socket", "--save", "", "--loglevel", "warning"],
        lambda number: (b"INCR count\r\n", b":%d\r\n" % number),
    ),
    "memcached": (
        ["-s", "socket", "-t", "4", "-u", "root"],
        lambda number: (b"set count 0 0 1\r\n1\r\n", b"STORED\r\n")
        if number == 1
        else (b"incr count 1\r\n", b"%d\r\n" % number),
    ),
}


@contextlib.contextmanager
def counting_client(path, exchange):
    """Has the server count up without a pause. Gives its count of right answers, and fails on any other."""
    client = socket.socket(socket.AF_UNIX)
    await_state(lambda: client.connect_ex(str(path)) == 0)
    answered, is_over = [0], threading.Event()

    def count():
        while not is_over.is_set():
            request, expected = exchange(answered[0] + 1)
            client.sendall(request)
            if client.recv(100) != expected:
                return
            answered[0] += 1

    thread = threading.Thread(target=count, daemon=True)
    thread.start()
    with client:
        yield answered
        assert thread.is_alive(), "a request failed"
        is_over.set()
        thread.join()


def test_redis_gains_no_thread_of_jemallocs(attacher, tmp_path):
    need("redis-server")
    options, exchange = SERVERS["redis-server"]
    program = attacher.spawn("redis-server", *options)
    with counting_client(tmp_path / "socket", exchange) as answered:
        await_state(lambda: answered[0])
    tasks = f"/proc/{program.pid}/task"
    await_state(lambda: all(state_of(tid) == "S" for tid in os.listdir(tasks)))
    before = os.listdir(tasks)
    attacher.visit(program.pid)
    assert os.listdir(tasks) == before


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize("times", [4, pytest.param(200, marks=pytest.mark.slow)])
def test_server_under_load_fails_no_request(attacher, tmp_path, server, times):
    need(server)
    options, exchange = SERVERS[server]
    program = attacher.spawn(server, *options)
    with counting_client(tmp_path / "socket", exchange) as answered:
        for _ in range(times):
            before = answered[0]
            attacher.visit(program.pid)
            await_state(lambda: answered[0] > before)
    assert program.poll() is None
