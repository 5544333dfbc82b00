"""`grapnel bt -- CMD`: a crash is reported, and all else goes as it would without grapnel."""

import json
import os
import re
import signal

import pytest
from harness import await_state, output_of, state_of
from stack_harness import *

NO_CORE = ("prlimit", "--core=0")


def crash(bt, *command, status):
    bt.text("-o", "crash.json", "--", *command, status=status, launcher=NO_CORE)
    return json.loads((bt.directory / "crash.json").read_text())["threads"]


@pytest.mark.parametrize(
    "job, number, options",
    [
        ("write_nowhere", signal.SIGSEGV, "-O2"),
        ("write_nowhere", signal.SIGSEGV, "-static"),
        ("call_nowhere", signal.SIGSEGV, "-O2"),
        ("fault_in_handler", signal.SIGSEGV, "-O2"),
        ("give_up", signal.SIGABRT, "-O0"),
        ("break_filter", signal.SIGSYS, "-O2"),
    ],
)
def test_crash_shows_every_thread_with_the_faulting_one_first(bt, compiled, job, number, options):
    threads = crash(bt, compiled("stacks.c", options), "crash", job, status=128 + number)
    assert [thread["signal"] for thread in threads] == [number, None, None]
    assert goes_through(threads[0], [job, *CALLS]) and goes_through(named(threads, "bystander"))
    assert "main" in names(threads[1]) and threads[1]["complete"]


@pytest.mark.parametrize("job", ["overflow", "overflow_with_handler"])
def test_stack_overflow_is_whole_and_folded(bt, compiled, job):
    text = bt.text("--", compiled("stacks.c"), "crash", job, status=139, launcher=NO_CORE).stderr
    assert "got SIGSEGV: stack overflow" in text and "stacks!outer" in text and "incomplete" not in text
    assert int(re.search(r"repeats (\d+) more times", text)[1]) > 10_000 and len(text.splitlines()) < 50


def test_crashes_of_children(bt, compiled):
    script = '"$0" crash write_nowhere; "$0" crash give_up; exit 3'
    run = bt.text("-o", "%e.%p.json", "--", "sh", "-c", script, compiled("stacks.c"), status=3, launcher=NO_CORE)
    reports = [json.loads(path.read_text()) for path in bt.directory.glob("stacks.*.json")]
    assert sorted(report["threads"][0]["signal"] for report in reports) == [signal.SIGABRT, signal.SIGSEGV]
    run = bt.text("-o", "one.json", "--", "sh", "-c", script, compiled("stacks.c"), status=3, launcher=NO_CORE)
    assert "write_nowhere" in (bt.directory / "one.json").read_text() and "got SIGABRT" in run.stderr


def test_python_that_crashes_behind_its_fault_handler(bt):
    command = ("/usr/bin/python3", "-X", "faulthandler", "-c", "import ctypes; ctypes.string_at(0)")
    (thread,) = crash(bt, *command, status=139)
    assert thread["complete"] and "Py_BytesMain" in names(thread)
    assert any("/libffi." in str(frame["module"]) for frame in thread["frames"])


def test_program_that_does_not_crash_keeps_its_streams_and_status(bt, compiled):
    run = bt.text("--", "sh", "-c", "echo out; echo err >&2; exit 5", status=5)
    assert (run.stdout, run.stderr) == ("out\n", "err\n")
    assert crash(bt, compiled("stacks.c"), "crash", "survive_fault", status=7) == []
    assert bt.text("--", "sh", "-c", "kill -TERM $$", status=143).stderr == ""
    assert bt.text("--", compiled("stacks.c"), "ignore_signals").stderr == ""


@pytest.mark.parametrize("scenario", ["timeouts", "sends", "receives", "handled", "handled_then_ignored"])
def test_ignored_signals_change_no_call(bt, compiled, scenario):
    assert bt.text("--", compiled("whole_calls.c"), scenario).stderr == ""


@pytest.mark.parametrize("options", ["address", "address -static-libasan -s"])
def test_leak_sanitizer_still_works(bt, compiled, options):
    program = compiled("hello.c", *f"-fsanitize={options}".split())
    assert "LeakSanitizer would fail" in bt.text("--", program).stderr


def test_signals_reach_the_program_and_it_outlives_grapnel(bt, compiled):
    launcher = bt.start(bt.path, "bt", "--", compiled("stacks.c"), "threads", "in_pause")
    pid = int(output_of("pgrep", "-P", str(launcher.pid), "stacks"))
    os.kill(pid, signal.SIGSTOP)
    await_state(lambda: {state_of(tid) for tid in tids_of(pid)} == {"t"})
    os.kill(pid, signal.SIGCONT)
    await_state(lambda: {state_of(tid) for tid in tids_of(pid)} == {"S"})
    launcher.terminate()
    assert launcher.wait() == 128 + signal.SIGTERM

    launcher = bt.start(bt.path, "bt", "--", "sh", "-c", "echo ready; read line; echo $line")
    launcher.kill()
    launcher.wait()
    assert launcher.communicate("alive\n")[0] == "alive\n"


def test_job_stops_and_continues_as_one(bt):
    launcher = bt.start(bt.path, "bt", "--", "sh", "-c", "echo ready; read line; echo $line")
    os.killpg(launcher.pid, signal.SIGTSTP)
    assert os.WSTOPSIG(os.waitpid(launcher.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
    os.killpg(launcher.pid, signal.SIGCONT)
    assert (launcher.communicate("alive\n")[0], launcher.returncode) == ("alive\n", 0)


def test_wait_covers_a_descendant_that_crashes_later(bt, compiled):
    script = 'p=$$; (while kill -0 $p 2>/dev/null; do :; done; exec "$0" crash write_nowhere) &'
    assert (
        "stacks!write_nowhere"
        in bt.text("--wait", "--", "sh", "-c", script, compiled("stacks.c"), launcher=NO_CORE).stderr
    )


def test_program_that_cannot_run(bt, tmp_path):
    (tmp_path / "data").touch()
    assert "command not found" in bt.text("--", "no-such-program", status=127).stderr
    assert "chmod" in bt.text("--", "./data", status=126).stderr
    assert "unknown option" in bt.text("--bad", "--", "true", status=125).stderr
