"""Each signal reaches the program once, and the terminal works as it would without grapnel."""

import ctypes
import fcntl
import os
import pty
import signal
import subprocess
import termios

import pytest
from harness import await_state, state_of


@pytest.fixture
def program(compiled):
    return compiled("processes.c")


def rest_of_deliveries(grapnel, started):
    """grapnel relays pending signals from the lowest number up, so SIGRTMAX comes after any repeat."""
    started.send_signal(signal.SIGRTMAX)
    return grapnel.finish(started).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE, signal.SIGRTMIN])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("arguments", [[], ["own-group"]])
def test_signal_arrives_once(grapnel, program, number, send, arguments):
    started = grapnel.start_until_ready(program, "count_signals", *arguments)
    send(started.pid, number)
    assert started.stdout.readline() == f"{number:d} 0\n"
    assert rest_of_deliveries(grapnel, started) == ""


def test_group_and_direct_signals_mixed(grapnel, program):
    started = grapnel.start_until_ready(program, "count_signals")
    for send in [os.killpg, os.kill] * 20:
        send(started.pid, signal.SIGRTMIN)
    assert rest_of_deliveries(grapnel, started) == f"{signal.SIGRTMIN:d} 0\n" * 40


def test_queued_signal_keeps_its_value(grapnel, program):
    started = grapnel.start_until_ready(program, "count_signals")
    ctypes.CDLL(None).sigqueue(started.pid, signal.SIGUSR1.value, ctypes.c_void_p(77))
    assert rest_of_deliveries(grapnel, started) == f"{signal.SIGUSR1:d} 77\n"


@pytest.mark.parametrize("selection", [["-x", "grapnel"], ["-f", "bin/grapnel"]])
def test_killing_grapnel_by_name_reaches_the_program(grapnel, program, selection):
    started = grapnel.start_until_ready(program, "count_signals")
    subprocess.run(["pkill", "-USR1", "--session", str(started.pid), *selection], check=True)
    assert rest_of_deliveries(grapnel, started) == f"{signal.SIGUSR1:d} 0\n"


def on_terminal():
    keyboard, terminal = pty.openpty()
    return keyboard, {"stdin": terminal, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}


def test_ctrl_c_arrives_once(grapnel, program):
    keyboard, options = on_terminal()
    started = grapnel.start_until_ready(program, "count_signals", **options)
    os.write(keyboard, b"\x03")
    assert started.stdout.readline() == "2 0\n"
    assert rest_of_deliveries(grapnel, started) == ""


def test_ctrl_c_ends_the_program_and_not_the_report(grapnel, program):
    keyboard, options = on_terminal()
    started = grapnel.start_until_ready(program, "leak", "2", "wait", **options)
    os.write(keyboard, b"\x03")
    run = grapnel.finish(started)
    assert (run.status, run.process["end"], run.process["unjoined"]) == (130, {"signal": 2}, 2)


def test_ctrl_z_suspends_the_job_and_fg_resumes_it(grapnel, program):
    keyboard, options = on_terminal()
    shell = ["bash", "-c", 'set -m; "$@"; echo "stopped $?"; fg >/dev/null', "bash"]
    started = grapnel.start_until_ready(
        program, "leak", "2", "wait", launcher=shell, stderr=options["stdin"], **options
    )
    os.write(keyboard, b"\x1a")
    assert started.stdout.readline() == f"stopped {128 + signal.SIGTSTP}\n"
    os.write(keyboard, b"\n")
    run = grapnel.finish(started)
    assert (run.status, run.process["unjoined"]) == (0, 2)


def test_program_stopped_and_continued_alone(grapnel, program):
    started = grapnel.start_until_ready(program, "leak", "1", "wait")
    pid = grapnel.program_pid(started)
    os.kill(pid, signal.SIGSTOP)
    await_state(lambda: state_of(pid) == "T")
    os.kill(pid, signal.SIGCONT)
    assert grapnel.finish(started).status == 0


def test_status_survives_an_ignored_sigchld(grapnel):
    ignore = lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    assert grapnel.watch("sh", "-c", "exit 3", preexec_fn=ignore, status=3).process["end"] == {"exit_code": 3}


def test_signal_that_only_the_witness_got_does_not_swallow_anothers(grapnel, program):
    started = grapnel.start_until_ready(program, "count_signals")
    subprocess.run(["pkill", "-HUP", "--parent", str(started.pid)], check=True)
    assert started.stdout.readline() == "1 0\n"
    started.send_signal(signal.SIGHUP)
    assert rest_of_deliveries(grapnel, started) == "1 0\n"


def test_signal_to_the_parent_goes_up_and_not_back(grapnel):
    launcher = ["sh", "-c", 'trap "echo parent got it" USR1; "$@"', "sh"]
    script = "trap 'exit 0' RTMAX; kill -USR1 $PPID; (kill -RTMAX $PPID); while :; do sleep 0.01; done"
    assert grapnel.watch("bash", "-c", script, launcher=launcher).stdout == "parent got it\n"


def test_program_that_stops_itself_gives_the_terminal_back(grapnel):
    _, options = on_terminal()
    shell = ["bash", "-c", 'set -m; "$@"; echo "stopped $?"; fg >/dev/null', "bash"]
    run = grapnel.watch("sh", "-c", "kill -STOP $$; echo resumed", launcher=shell, stderr=options["stdin"], **options)
    assert run.stdout == f"stopped {128 + signal.SIGSTOP}\nresumed\n"


def test_grapnel_wakes_when_the_program_is_continued_alone(grapnel, program):
    keyboard, options = on_terminal()
    started = grapnel.start_until_ready(program, "leak", "1", "wait", **options)
    pid = grapnel.program_pid(started)
    os.kill(pid, signal.SIGSTOP)
    await_state(lambda: state_of(started.pid) == "T")
    os.kill(pid, signal.SIGCONT)
    os.write(keyboard, b"\n")
    assert grapnel.finish(started).status == 0


def test_group_signal_during_wait_arrives_once(grapnel, program):
    started = grapnel.start_until_ready("sh", "-c", f"{program} count_signals &", options=["--wait"])
    await_state(lambda: [os.readlink(f"/proc/{pid}/exe") for pid in grapnel.children(started)] == [str(program)])
    os.killpg(started.pid, signal.SIGRTMIN)
    assert rest_of_deliveries(grapnel, started) == f"{signal.SIGRTMIN:d} 0\n"


def test_ctrl_z_during_wait_suspends_the_job(grapnel, program):
    keyboard, options = on_terminal()
    shell = ["bash", "-c", 'set -m; "$@"; echo "stopped $?"; fg >/dev/null', "bash"]
    script = f"(while [ -e /proc/$$ ]; do :; done; exec {program} leak 2 wait </dev/tty) &"
    started = grapnel.start_until_ready(
        "sh", "-c", script, options=["--wait"], launcher=shell, stderr=options["stdin"], **options
    )
    os.write(keyboard, b"\x1a")
    assert started.stdout.readline() == f"stopped {128 + signal.SIGTSTP}\n"
    os.write(keyboard, b"\n")
    assert grapnel.finish(started).processes[1]["unjoined"] == 2
