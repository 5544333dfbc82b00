"""What all commands share, as docs/commands.md states it: each test runs over one table of them."""

import contextlib
import json
import os
import pty
import re
import signal
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import LIBRARY, TIMEOUT, marked_line, output_of

ROOT = Path(__file__).resolve().parents[2]
PROFILES = "html pprof folded"


@dataclass
class Command:
    """Its options go between `start` and `rest`, in which a name in capitals stands for a thing of the `world`."""

    start: str
    rest: str
    formats: str = ""
    pattern_option: str = ""
    has_colour: bool = True

    @property
    def name(self):
        return self.start.split()[0]

    @property
    def runs_program(self):
        return "--" in self.rest.split()

    @property
    def bad_usage(self):
        return 125 if self.runs_program else 2


COMMANDS = {
    "threads": Command("threads", "-- APP", f"text json matrix {PROFILES}", "--name"),
    "threads -p": Command("threads", "-p PID", f"text json matrix {PROFILES}", "--name"),
    "why": Command("why", "LIB -- APP", "text json"),
    "preload": Command("preload", "LIB -- APP", "text json", "--except", has_colour=False),
    "bt": Command("bt", "-- APP crash", "text json folded"),
    "bt -p": Command("bt", "-p PID", "text json folded"),
    "shell": Command("shell -c k", "-p PID"),
    "trace": Command("trace", "-- APP", pattern_option="-f"),
    "trace -p": Command("trace", "-p PID"),
    "report": Command("report", "TRACE", f"text tree json perfetto {PROFILES}"),
    "sym": Command("sym", "-e APP main", "text json", has_colour=False),
    "sym --search": Command("sym", "-e APP", pattern_option="--search", has_colour=False),
    "cc": Command("cc", "-- clang -fsyntax-only SOURCE", pattern_option="--time", has_colour=False),
}
SHAPES = {
    "text": rb"^[^{<]",
    "tree": rb"\n +main {\n",
    "json": rb'^{\s*"version": ?1,',
    "matrix": rb'^{\s*"PthreadHook_not_',
    "html": rb"^<!(?i:doctype) html>",
    "pprof": rb"^\x1f\x8b",
    "folded": rb"^(.+ \d+\n)+$",
    "perfetto": rb'"traceEvents"',
}


def over(condition=lambda command: True):
    chosen = {key: command for key, command in COMMANDS.items() if condition(command)}
    return pytest.mark.parametrize("command", chosen.values(), ids=chosen)


each_name = pytest.mark.parametrize("name", sorted({command.name for command in COMMANDS.values()}))
each_report = over(lambda command: command.formats)
each_runner = over(lambda command: command.runs_program and command.name != "cc")


@pytest.fixture(scope="module")
def world(prefix, compiled):
    app = compiled("plain_app.c")
    things = {"APP": app, "LIB": compiled("plain_app.c", "-DLIBRARY", *LIBRARY), "TRACE": app.with_suffix(".trace")}
    output_of(prefix / "bin/grapnel", "trace", "-o", things["TRACE"], "--", app)
    with subprocess.Popen([app, "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        yield {**things, "PID": server.pid, "SOURCE": ROOT / "tests/programs/hello.c"}


class Driver:
    def __init__(self, path, world, directory):
        self.path, self.world, self.directory = path, world, directory

    def words(self, command, *options, program=None):
        rest = command.rest.split()
        rest = [*rest[: rest.index("--") + 1], *program] if program else rest
        return [self.path, *command.start.split(), *options, *(str(self.world.get(word, word)) for word in rest)]

    def call(self, *words, **options):
        options.setdefault("input", b"")
        return subprocess.run(words, cwd=self.directory, capture_output=True, timeout=TIMEOUT, **options)

    def run(self, command, *options, program=None, **more):
        return self.call(*self.words(command, *options, program=program), **more)

    def report(self, command, *options):
        run = self.run(command, *options)
        assert run.returncode == (128 + signal.SIGABRT if "crash" in command.rest else 0), run.stderr
        if not command.runs_program:
            return run.stdout
        assert re.fullmatch(rb"\d+\n", run.stdout)
        return run.stderr

    def refusal(self, command, *options, status=None, **more):
        """The cause and the next step."""
        run = self.run(command, *options, **more)
        assert (run.returncode, run.stdout) == (status or command.bad_usage, b""), run.stderr
        assert re.fullmatch(rb"grapnel: \S.*\n {9}\S.*\n", run.stderr), run.stderr
        return run.stderr.decode()

    def on_terminal(self, words, until=None, **variables):
        """All that it shows. It is interrupted once it has shown `until`."""
        pid, terminal = pty.fork()
        if not pid:
            os.chdir(self.directory)
            os.execve(words[0], words, {"PATH": os.environ["PATH"], "TERM": "xterm", **variables})
        shown = b""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while more := os.read(terminal, 1 << 16):
                shown += more
                if until and re.search(until, shown):
                    os.kill(pid, signal.SIGINT)
                    until = None
        os.close(terminal)
        os.waitpid(pid, 0)
        return shown


@pytest.fixture
def driver(prefix, world, tmp_path):
    return Driver(prefix / "bin/grapnel", world, tmp_path)


@each_name
def test_help_and_the_man_page_have_the_same_options(driver, name):
    forms = (name, "--help"), (name, "-h"), ("help", name)
    ((status, text, complaint),) = {
        (run.returncode, run.stdout.decode(), run.stderr) for run in (driver.call(driver.path, *f) for f in forms)
    }
    assert (status, complaint) == (0, b"") and text.startswith(f"Usage: grapnel {name} ") and "Exit status: " in text
    assert f"\n  {name} " in output_of(driver.path, "--help")
    listed = set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.MULTILINE))
    manual = (ROOT / f"man/grapnel-{name}.1.scd").read_text()
    assert set(re.findall(r"\*(--[\w-]+)", manual)) >= listed - {"--help"}
    assert set(re.findall(r"^(?:\*-\w\*[^,]*, )?\*(--[\w-]+)", manual, re.MULTILINE)) <= listed
    for option in listed:
        assert b"unknown option" not in driver.call(driver.path, name, option).stderr


@each_name
def test_mistyped_command(driver, name):
    run = driver.call(driver.path, name.upper() + name[-1])
    assert run.returncode == 2 and f"did you mean {name}" in run.stderr.decode()


@over()
def test_mistyped_option(driver, command):
    next_step = f"see `grapnel {command.name} --help`"
    assert f"unknown option --hepl\n         did you mean --help? {next_step}" in driver.refusal(command, "--hepl=1")
    assert f"unknown option -Z\n         {next_step}" in driver.refusal(command, "-hZ")
    assert "--help takes no value" in driver.refusal(command, "--help=1")


@each_report
def test_format_comes_from_the_option_or_else_the_extension(driver, command):
    assert re.search(SHAPES["text"], driver.report(command) or b"-")
    for name in command.formats.split()[1:]:
        assert re.search(SHAPES[name], driver.report(command, "--format", name)), name
        driver.report(command, "-o", f"report.{name}")
        assert re.search(SHAPES[name], (driver.directory / f"report.{name}").read_bytes()), name
    driver.report(command, "--output=report.svg", "--format=JSON")
    assert json.loads((driver.directory / "report.svg").read_bytes())["version"] == 1


@each_report
def test_format_that_it_lacks(driver, command):
    for options in ("--format", "svg"), ("-o", "report.svg"):
        cause, choices = driver.refusal(command, *options).splitlines()
        assert "no format 'svg'" in cause and set(re.findall(r"\w+", choices)) == {
            "choose",
            "or",
            *command.formats.split(),
        }


def test_trace_is_not_named_as_a_report(driver):
    assert "`grapnel report`" in driver.refusal(COMMANDS["trace"], "-o", "calls.json")


@over(lambda command: command.formats or command is COMMANDS["trace"])
def test_output_name_has_the_program_and_the_pid(driver, command):
    run = driver.run(command, "-o", "%e-%p-%%.out")
    (file,) = driver.directory.glob("*.out")
    pid = int(run.stdout) if command.runs_program else driver.world["PID"] if "PID" in command.rest else r"\d+"
    assert re.fullmatch(f"plain_app-{pid}-%.out", file.name)


@over(lambda command: command.formats or command.name == "trace")
def test_output_that_cannot_be_written(driver, command):
    assert "cannot write no/such" in driver.refusal(command, "-o", "no/such", status=125 if command.runs_program else 1)


@over(lambda command: command.has_colour and command is not COMMANDS["trace -p"])
def test_colour_is_for_a_terminal_that_wants_it(driver, command):
    words, colour = driver.words(command), rb"\033\[[\d;]+m"
    assert re.search(colour, driver.on_terminal(words))
    assert not re.search(colour, driver.on_terminal(words, NO_COLOR="1"))
    assert b"\033" not in driver.on_terminal(words, TERM="dumb") + driver.report(command)


@over(lambda command: "pprof" in command.formats)
def test_binary_format_is_kept_off_a_terminal(driver, command):
    assert b"not for a terminal" in driver.on_terminal(driver.words(command, "--format=pprof"))


@pytest.mark.parametrize("name", ["bt", "shell", "threads"])
def test_long_work_shows_progress_and_wipes_it(driver, name):
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(driver.directory / "stub"))
        silent.listen()
        wait = ["-p", str(driver.world["PID"]), "--duration=100"] if name == "threads" else ["--remote", "./stub"]
        shown = driver.on_terminal([driver.path, name, *wait], until=rb"grapnel: [a-z ]+, 1 s")
    assert re.match(rb"(\r\033\[Kgrapnel: [a-z ]+, \d+ s )+\r\033\[K", shown)


@each_runner
def test_program_keeps_its_streams_and_its_status(driver, command):
    run = driver.run(command, program=["sh", "-c", "read a; echo $a; exit 7"], input=b"passed on\n")
    assert (run.returncode, run.stdout) == (7, b"passed on\n")
    assert driver.run(command, program=["sh", "-c", "kill $$"]).returncode == 128 + signal.SIGTERM


@over(lambda command: command.runs_program)
def test_program_that_cannot_run_has_a_shells_status(driver, command, compiled):
    files = {
        "plain/clang": (0o644, b"", 126, "Permission denied"),
        "cut/clang": (0o755, compiled("hello.c").read_bytes()[:100], 126, "Exec format error"),
        "script/clang": (0o755, b"#!/no/such/shell -e\n", 127, "'/no/such/shell'"),
        "windows/clang": (0o755, b"#!/bin/sh\r\n", 127, "'/bin/sh\\x0d'"),
        "loader/clang": (0o755, compiled("hello.c", "-Wl,-I/no/ld.so").read_bytes(), 127, "loader"),
    }
    for name, (mode, content, status, cause) in files.items():
        file = driver.directory / name
        file.parent.mkdir()
        file.write_bytes(content)
        file.chmod(mode)
        assert cause in driver.refusal(command, program=[name], status=status), name
    assert "command not found" in driver.refusal(command, program=["no-such-clang"], status=127)


@each_runner
def test_descendants_are_listed_or_waited_for(driver, command):
    stay = "exec 3<&0; (read a <&3; echo late >late) >&- 2>&- &"
    words = driver.words(command, program=["sh", "-c", stay])
    with subprocess.Popen(words, cwd=driver.directory, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert re.search(rb"still alive: sh \(pid \d+\)", process.stderr.read())
    outlast = "p=$$; (while kill -0 $p 2>/dev/null; do :; done; echo done >done) >&- 2>&- &"
    assert b"still alive" not in driver.run(command, "--wait", program=["sh", "-c", outlast]).stderr
    assert (driver.directory / "done").exists()


@each_runner
def test_signal_reaches_an_orphan_that_is_waited_for(driver, command):
    orphan = "p=$$; (while kill -0 $p 2>/dev/null; do :; done; exec $0 wait <&3) &"
    words = driver.words(command, "--wait", program=["sh", "-c", f"exec 3<&0; {orphan}", driver.world["APP"]])
    with subprocess.Popen(words, cwd=driver.directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        pid = int(process.stdout.readline())
        process.terminate()
        assert process.wait(TIMEOUT) == 0 and not Path(f"/proc/{pid}").exists()


@each_runner
def test_what_reads_our_stderr_is_no_descendant(driver, command):
    run = driver.call(
        "bash", "-c", 'exec 2> >(cat); exec "$@"', "bash", *driver.words(command, "--wait", program=["true"])
    )
    assert run.returncode == 0 and b"still alive" not in run.stdout


@over(lambda command: command.pattern_option)
def test_bad_pattern(driver, command):
    assert "bad pattern 're:('" in driver.refusal(command, command.pattern_option, "re:(")


@over(lambda command: command.pattern_option and command.name != "cc")
def test_pattern_that_a_script_has_mangled(driver, command):
    assert "matches nothing" in driver.refusal(command, command.pattern_option, "")
    assert "a blank" in driver.refusal(command, command.pattern_option, "*ain* ")
    assert not re.search(
        b"no leaked|no threads|matches nothing", driver.report(command, command.pattern_option, "*ain*\r")
    )


@over(lambda command: "PID" in command.rest)
def test_bad_process(driver, command):
    assert "'1x' is not a process id" in driver.refusal(command, "-p", "1x")
    driver.world = {"PID": 2**31 - 1}  # above any kernel's pid_max
    driver.refusal(command, status=1)


@pytest.mark.parametrize(
    "key, option, good, bad",
    [
        ("trace", "--last", ["1048576", "1024K", "1M", "1 MiB", "0.001G"], ["1T", "0", "-1M", "1,5M", "M"]),
        ("trace", "--max-size", ["1048576", "1g"], ["1e9", ""]),
        ("trace", "--min-time", ["5ns", "5us", "5 µs", "0.5ms", "5s", "0"], ["5", "5sec", "-5s", "1,5s"]),
        ("report", "--min-time", ["5ns", "5us", "0.5ms", "5s"], ["5", "ms"]),
        ("threads", "--interval", ["60", "0.5", "500ms", "5s", "2min"], ["0", "1,5", "1:30"]),
    ],
)
def test_sizes_and_durations(driver, key, option, good, bad):
    for text in good:
        driver.report(COMMANDS[key], option, text)
    for text in bad:
        assert f"{option} got '{text}', which is not a" in driver.refusal(COMMANDS[key], option, text)


@over(lambda command: command in [COMMANDS[key] for key in ("threads", "bt", "bt -p", "shell")])
def test_a_frame_reads_the_same_everywhere(driver, command):
    mark = {"threads": "create", "bt": "abort"}[command.name] if command.runs_program else "wait"
    place = rf"plain_app!main\+0x[0-9a-f]+ +\S*plain_app.c:{marked_line('plain_app.c', mark)}\n"
    assert re.search(place, driver.report(command).decode())


@over(lambda command: command.name in ("threads", "bt", "sym") and command.formats)
def test_a_frame_has_the_same_fields_everywhere(driver, command):
    frames = []
    json.loads(driver.report(command, "--format=json"), object_hook=lambda found: frames.append(found) or found)
    frames = [frame for frame in frames if frame.get("function") == "main"] or [f for f in frames if "inlined" in f]
    kinds = {"address": str, "module": str, "module_offset": str, "build_id": str, "function": str, "symbol": str}
    kinds |= {"function_offset": str, "file": str, "line": int, "inlined": bool}
    assert {key: type(value) for key, value in frames[0].items()} == kinds
    assert all(re.fullmatch("0x[0-9a-f]+", frames[0][key]) for key in ("address", "module_offset", "function_offset"))
