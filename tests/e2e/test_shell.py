"""`grapnel shell` on a process, a core, a file and a guest; from -c, from a pipe and at a terminal."""

import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import CPU, TIMEOUT, await_state, marked_line, need, output_of, state_of
from kernels import booted, paused_idle, run


@pytest.fixture
def subject(compiled):
    program = compiled("shell_subject.c")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        *addresses, tid = process.stdout.readline().split()
        echo, greeting, words = (int(address, 16) for address in addresses)
        await_state(lambda: state_of(process.pid) == state_of(tid) == "S")
        target = ["-p", str(process.pid)]
        yield SimpleNamespace(
            program=program, process=process, target=target, tid=tid, echo=echo, greeting=greeting, words=words
        )
        process.kill()


@pytest.fixture(params=["process", "core"])
def target(request, subject, tmp_path):
    if request.param == "process":
        return subject.target
    need("gcore")
    output_of("gcore", "-o", tmp_path / "core", str(subject.process.pid))
    return ["--core", tmp_path / f"core.{subject.process.pid}"]


@pytest.fixture(scope="module")
def guest():
    with booted("6.12") as guest:
        yield guest


def shell(prefix, target, *commands):
    result = run(prefix, "shell", *target, *(f"-c{command}" for command in commands))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_threads_are_listed_and_switched(prefix, subject, target):
    first, second = shell(prefix, target, "~").splitlines()
    assert first.startswith("*") and str(subject.process.pid) in first and subject.tid in second
    own = shell(prefix, target, "k")
    assert re.search(
        rf"shell_subject!subject_echo\+0x\w+ .*shell_subject.c:{marked_line('shell_subject.c', 'echo')}\n", own
    )
    assert "subject_wait" not in own
    for switch in ("~1", "~1s", f"~~{subject.tid}"):
        other = shell(prefix, target, switch, "bt")
        assert "subject_wait" in other and "subject_echo" not in other
    assert {"subject_wait", "subject_echo"} <= set(re.findall(r"!(\w+)", shell(prefix, target, "~*k")))


def test_symbols_modules_and_addresses_are_where_the_program_says(prefix, subject, target):
    assert shell(prefix, target, "x shell_subject!subject_e*") == (
        f"{subject.echo:#018x}  shell_subject!subject_echo(int, char *)\n"
    )
    assert "libc!malloc" in shell(prefix, target, "x re:^malloc$")
    start, end = re.search(rf"(\w+) +(\w+) +shell_subject +{subject.program}", shell(prefix, target, "lm")).groups()
    assert int(start, 16) < subject.echo < int(end, 16)
    place = subject.echo + 4
    spellings = [f"{place:x}", f"{place:#X}", f"{place >> 32:08x}`{place & 0xFFFFFFFF:08x}", "subject_echo+4"]
    for spelling in [*spellings, "shell_subject!subject_echo+0x4", f"shell_subject+{place - int(start, 16):#x}"]:
        assert f"{place:#018x}  shell_subject!subject_echo+0x4 " in shell(prefix, target, f"ln {spelling}")
    assert "shell_subject!words+0x8" in shell(prefix, target, f"ln {subject.words + 8:x}")


def test_memory_and_registers_are_shown(prefix, subject, target):
    text = b"hello, shell\n"
    assert shell(prefix, target, "db greeting 13").split(maxsplit=14) == [
        f"{subject.greeting:#018x}", *text.hex(" ").split(), "hello, shell.\n"
    ]  # fmt: skip
    assert shell(prefix, target, "dq shell_subject!words 3").splitlines() == [
        f"{subject.words:#018x}  1122334455667788 0000000000000002",
        f"{subject.words + 16:#018x}  0000000000000003",
    ]
    assert len(shell(prefix, target, "db words L20").splitlines()) == 2
    *_, sp, pc = Path(f"/proc/{subject.process.pid}/syscall").read_text().split()
    registers = {name: int(value, 16) for name, value in re.findall(r"(\w+)=(\w+)", shell(prefix, target, "r"))}
    names = {"x86_64": ("rsp", "rdi", "rdx"), "aarch64": ("sp", "x0", "x2")}[CPU]
    assert [registers[name] for name in names] == [int(sp, 16), 0, 1]
    assert shell(prefix, target, f"dq @{names[0]} 1").startswith(f"{int(sp, 16):#018x}")


def test_a_plain_file_has_symbols_and_memory_but_no_threads(prefix, compiled):
    need("nm")
    program = compiled("shell_subject.c")
    address = int(re.search(r"(\w+) T subject_echo", output_of("nm", program))[1], 16)
    assert shell(prefix, [program], "x subject_echo").startswith(f"{address:#018x}")
    assert "hello, shell" in shell(prefix, [program], "db greeting 16")
    for command, problem in [("k", "no threads"), ("g", "cannot run")]:
        result = run(prefix, "shell", program, "-c", command)
        assert result.returncode == 1 and problem in result.stderr


@pytest.mark.parametrize(
    "command, problem",
    [
        ("frobnicate 1", "'frobnicate' is not a command"),
        ("x", "takes PATTERN"),
        ("k 10", "takes no argument"),
        ("x nowhere!*", "no module matches 'nowhere'"),
        ("x no_such_*", "no symbol matches"),
        ("x re:(", "re:("),
        ("ln 12345678901234567", "is not an address"),
        ("ln main+0xzz", "is not an offset"),
        ("ln 10", "is in no module"),
        ("db 0", "cannot read 0"),
        ("dq words -1", "is not a count"),
        ("~99999999", "there is no thread 99999999"),
        ("ln \x1b[2J", "\\x1b[2J"),
    ],
)
def test_a_bad_command_is_explained_and_the_script_goes_on(prefix, subject, command, problem):
    result = run(prefix, "shell", *subject.target, "-c", command, "-c", "ln words")
    assert result.returncode == 1 and problem in result.stderr and "!words" in result.stdout


@pytest.mark.parametrize("arguments", [[], ["a", "b"], ["-p", "1", "file"], ["--frob"], ["file", "-c"]])
def test_bad_usage_exits_with_2(prefix, arguments):
    result = run(prefix, "shell", *arguments)
    assert result.returncode == 2 and result.stderr.startswith("grapnel: ")


def test_a_script_on_stdin_may_come_from_any_editor(prefix, subject):
    script = "\ufeff# look around\r  LN\twords ; ln greeting # both\r\nq\r\nln main"
    result = run(prefix, "shell", *subject.target, input=script)
    assert (result.returncode, result.stderr, re.findall(r"!(\w+)", result.stdout)) == (0, "", ["words", "greeting"])


@pytest.mark.parametrize("kind", ["process", "file"])
def test_a_reader_that_has_stalled_does_not_keep_the_shell_from_ending(prefix, subject, kind):
    target = subject.target if kind == "process" else [subject.program]
    command = [prefix / "bin/grapnel", "shell", *target, "-c", "db main 256; nonsense;" * 1000]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        await_state(lambda: select.select([process.stdout], [], [], 0)[0] and state_of(process.pid) == "S")
        process.terminate()
        assert process.wait(TIMEOUT) == -signal.SIGTERM


class Terminal:
    def __init__(self, prefix, home, *arguments):
        self.fd, other = pty.openpty()
        environment = {"HOME": str(home), "TERM": "xterm", "NO_COLOR": "1"}
        command = ["setsid", "--ctty", prefix / "bin/grapnel", "shell", *arguments]
        self.process = subprocess.Popen(command, stdin=other, stdout=other, stderr=other, env=environment)
        os.close(other)
        self.unread = ""
        self.type("")

    def type(self, keys, until="grapnel> "):
        os.write(self.fd, keys.encode())
        if not until:
            return ""
        while until not in self.unread:
            assert select.select([self.fd], [], [], TIMEOUT)[0], self.unread
            self.unread += os.read(self.fd, 4096).decode()
        text, _, self.unread = self.unread.partition(until)
        return text

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)


def test_a_terminal_has_completion_and_history_and_the_process_runs_meanwhile(prefix, subject, tmp_path):
    with Terminal(prefix, tmp_path, *subject.target) as terminal:
        assert "quit" in terminal.type("hel\t\n")
        assert {"subject_echo", "subject_wait"} <= set(terminal.type("ln shell_s\tsubject_\t").split())
        assert f"{subject.echo:x}" in terminal.type("e\t\n")
        terminal.type("nonsense", until="nonsense")
        terminal.type("\x03")
        assert "subject_echo" in terminal.type("k\n")
        subject.process.stdin.write("!")
        subject.process.stdin.flush()
        assert subject.process.stdout.read(1) == "!"
        terminal.type("g\n", until="Ctrl-C")
        terminal.type("\x03")
        terminal.type("\x04", until="")
        assert terminal.process.wait(TIMEOUT) == 0
    with Terminal(prefix, tmp_path, *subject.target) as terminal:
        assert f"{subject.echo:x}" in terminal.type("\x1b[A" * 3 + "\n")


def test_a_kernel_has_what_its_kallsyms_holds(prefix, guest):
    target = ["--remote", guest.stub]
    for pattern, expression in [("lk!*startup_64", "startup_64$"), ("pktgen!pktgen_*", " pktgen_.*pktgen")]:
        truth = {
            (int(a, 16), name)
            for a, name in re.findall(r"(\w+) . (\S+)", guest.run(f"grep '{expression}' /proc/kallsyms"))
        }
        listed = re.findall(r"(\w+) +\w+!(\S+)(?: \[(.*)\])?", shell(prefix, target, f"x {pattern}"))
        found = {(int(address, 16), name + suffix) for address, name, suffix in listed}
        assert found == truth and len(truth) > 2
    assert "lk!runqueues (absolute)" in shell(prefix, target, "x vmlinux!runqueues")
    assert "Linux version 6." in shell(prefix, target, "db lk!linux_banner")
    assert re.findall(r"^\w+ +\w+ +(\w+)", shell(prefix, target, "lm"), re.MULTILINE) == ["lk"] + [
        line.split()[0]
        for line in sorted(guest.run("cat /proc/modules").splitlines(), key=lambda line: line.split()[5])
    ]
    with paused_idle(guest) as addresses:
        text = shell(prefix, target, "~1", "r", "k")
    assert f"rip={addresses[1]:#x}" in text and "lk!start_secondary" in text


def test_a_kernel_has_tasks_by_pid_and_variables_by_cpu(prefix, guest):
    target = ["--remote", guest.stub]
    for pid in (1, 2):
        assert f'task {pid} "{guest.run(f"cat /proc/{pid}/comm").strip()}"' in shell(prefix, target, f"~~{pid}")
    areas = shell(prefix, target, "dq __per_cpu_offset 2").split()[1:]
    assert [shell(prefix, target, f"~{cpu}", "dq this_cpu_off 1").split()[-1] for cpu in (0, 1)] == areas


def test_a_guest_is_held_until_g_and_again_after_ctrl_c(prefix, guest, tmp_path):
    with Terminal(prefix, tmp_path, "--remote", guest.stub) as terminal:
        assert not guest.is_running() and "pktgen" in terminal.type("lm\n")
        terminal.type("g\n", until="Ctrl-C")
        guest.run("rmmod qemu_fw_cfg")
        terminal.type("\x03")
        assert not guest.is_running() and "qemu_fw_cfg" not in terminal.type("lm\n")
        assert "lk!" in terminal.type("k\n")
        terminal.type("q\n", until="")
        assert terminal.process.wait(TIMEOUT) == 0
    assert guest.is_running()


@pytest.mark.parametrize("request_to_end", [signal.SIGHUP, signal.SIGTERM])
@pytest.mark.parametrize("keys, until", [("", ""), ("g\n", "Ctrl-C")])
def test_a_guest_runs_again_when_the_shell_is_told_to_end(prefix, guest, tmp_path, request_to_end, keys, until):
    with Terminal(prefix, tmp_path, "--remote", guest.stub) as terminal:
        terminal.type(keys, until)
        terminal.process.send_signal(request_to_end)
        assert terminal.process.wait(TIMEOUT) == -request_to_end
    assert guest.is_running()
