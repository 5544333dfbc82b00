"""`grapnel bt --remote`, on gdbserver, on qemu-user's stub, and on stubs that fail."""

import contextlib
import signal
import socket
import threading

import pytest
from harness import CPU, await_state, need_namespaces, output_of, state_of
from stack_harness import *


def attach(bt, pid):
    return bt.gdbserver("--attach", "127.0.0.1:0", pid)


@contextlib.contextmanager
def listening(path, talk):
    def accept():
        with listener.accept()[0] as client, contextlib.suppress(OSError):
            talk(client)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        thread = threading.Thread(target=accept, daemon=True)
        thread.start()
        yield path
        thread.join()


def relay_until(address, should_drop):
    def talk(client):
        with socket.create_connection(address.split(":")) as server:

            def answer():
                with contextlib.suppress(OSError):
                    while reply := server.recv(1 << 16):
                        client.sendall(reply)

            threading.Thread(target=answer, daemon=True).start()
            while (request := client.recv(1 << 16)) and not should_drop(request):
                server.sendall(request)

    return talk


def test_gdbserver_agrees_with_eu_stack_and_the_process_runs_on(bt, compiled):
    program = compiled("stacks.c")
    process = bt.settle(bt.start(program, "threads", "in_pause", "in_handler"))
    address = attach(bt, process.pid)
    threads = bt.threads("--remote", address, "--keep-stopped")
    assert goes_through(named(threads, "in_handler")) and state_of(process.pid) == "t"
    assert bt.threads("--remote", address) == threads
    await_state(lambda: {state_of(tid) for tid in tids_of(process.pid)} == {"S"})
    if CPU == "x86_64":
        assert addresses(threads) == addresses_by_eu_stack("-p", process.pid)
    else:  # eu-stack cannot get out of a signal handler there
        assert list(map(names, threads)) == list(map(names, bt.threads("-p", process.pid)))


def test_files_that_only_the_stub_has_are_fetched(bt, compiled, tmp_path):
    need_namespaces()
    script = f"mount -t tmpfs none {tmp_path}; cp $0 {tmp_path}/app; exec {tmp_path}/app threads in_pause"
    process = bt.settle(bt.start("unshare", "--mount", "sh", "-c", script, compiled("stacks.c")))
    assert goes_through(named(bt.threads("--remote", attach(bt, process.pid)), "in_pause"))


def test_program_that_faults_under_gdbserver(bt, compiled):
    address = bt.gdbserver("127.0.0.1:0", compiled("stacks.c"), "crash", "write_nowhere")
    output_of(bt.path, "shell", "--remote", address, "--keep-stopped", "-c", "g")
    faulting = bt.threads("--remote", address)[0]
    assert goes_through(faulting, ["write_nowhere", *CALLS])
    assert (faulting["signal"], faulting["fault"]) == (signal.SIGSEGV, "nothing is mapped at 0x0")


ECHO_SIGNALS = """
import ctypes, os, signal
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))  # PR_SET_PTRACER, PR_SET_PTRACER_ANY
signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"USR1\\n"))
if os.sys.argv[1] == "blocks":
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"INT\\n"))
print("ready", flush=True)
input()
print(len(signal.sigpending()), "pending")
"""


@pytest.mark.parametrize("manner, name", [("blocks", "USR1"), ("handles", "INT")])
def test_g_neither_sends_nor_swallows_sigint(bt, manner, name):
    process = bt.settle(bt.start("/usr/bin/python3", "-c", ECHO_SIGNALS, manner))
    shell = bt.spawn(bt.path, "shell", "--remote", attach(bt, process.pid), "-c", "g", "-c", "k")
    await_state(lambda: state_of(process.pid) == "S")
    process.send_signal(signal.Signals[f"SIG{name}"])
    assert process.stdout.readline() == f"{name}\n" and shell.poll() is None
    shell.send_signal(signal.SIGINT)
    assert "Py_BytesMain" in shell.communicate()[0]
    assert process.communicate("\n")[0] == "0 pending\n"


def test_qemu_user(bt, compiled, tmp_path):
    bt.under_qemu("aarch64", compiled("stacks.c", compiler="aarch64-linux-gnu-gcc"), "crash", "write_nowhere")
    target = ("--remote", tmp_path / "stub", "--sysroot", "/usr/aarch64-linux-gnu")
    assert "stacks!middle" in output_of(bt.path, "shell", *target, "-c", "g", "-c", "k")


def test_stub_that_drops_gives_what_was_read(bt, compiled, tmp_path):
    process = bt.settle(bt.start(compiled("stacks.c"), "threads", "in_pause"))
    talk = relay_until(attach(bt, process.pid), lambda request: b"$m" in request)
    with listening(tmp_path / "stub", talk) as path:
        run = bt.read("--remote", path, status=1)
    assert "closed the connection" in run.stderr
    assert [(len(t["frames"]), "stub stopped" in t["stopped_because"]) for t in run.report["threads"]] == [
        (1, True)
    ] * 2


def test_interruption_lets_the_process_go(bt, compiled, tmp_path):
    process = bt.settle(bt.start(compiled("stacks.c"), "threads", "in_pause"))
    reached = threading.Event()
    signalled = threading.Event()

    def pause_at_registers(request):
        if b"$g#" in request:
            reached.set()
            signalled.wait()

    with listening(tmp_path / "stub", relay_until(attach(bt, process.pid), pause_at_registers)) as path:
        client = bt.spawn(bt.path, "bt", "--remote", path)
        reached.wait()
        client.send_signal(signal.SIGINT)
        signalled.set()
        assert client.wait() == -signal.SIGINT
    await_state(lambda: state_of(process.pid) == "S")


def babble(client):
    while True:
        client.sendall(b"HTTP/1.1 400 Bad Request\r\n" * 100)


@pytest.mark.parametrize(
    "talk, message",
    [
        (lambda client: None, "closed the connection"),
        (lambda client: client.sendall(b"$OK#00") or client.makefile().read(), "damaged packet"),
        (babble, "does not answer"),
    ],
)
def test_stub_that_fails(bt, tmp_path, talk, message):
    with listening(tmp_path / "stub", talk) as path:
        assert message in bt.text("--remote", path, status=1).stderr


def test_stub_that_hangs_is_still_told_to_let_go(bt, tmp_path):
    heard = []
    with listening(tmp_path / "stub", lambda client: heard.append(client.makefile().read())) as path:
        assert "does not answer" in bt.text("--remote", path, status=1).stderr
    assert "$D" in heard[0]


def test_stub_that_is_absent(bt):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "refused" in bt.text("--remote", f"127.0.0.1:{unused.getsockname()[1]}", status=1).stderr
    assert "No such file" in bt.text("--remote", "./missing", status=1).stderr


def test_program_that_has_not_begun_has_a_whole_stack(bt, compiled):
    (thread,) = bt.threads("--remote", bt.gdbserver("127.0.0.1:0", compiled("hello.c")))
    (frame,) = thread["frames"]
    assert thread["complete"] and "ld-linux" in frame["module"]
