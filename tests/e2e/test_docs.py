"""Runs every command of the README, the docs and the man pages, and compiles their C. A fenced block that holds neither
must name its language, such as `text`."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import time

import pytest
from harness import PROGRAMS, TIMEOUT, await_state, library_flags, need, output_of
from kernels import booted
from manual import PAGES, ROOT, blocks, c_files, examples, mentions, shape
from stack_harness import bt

# What installs on the machine or builds the whole project is left to these.
RUN_ELSEWHERE = {
    r"sudo apt install \./build/package/": "test_installing.py::test_command_from_its_package_alone",
    r"cmake -B build && cmake --build": "test_installing.py::test_clone_built_into_a_prefix_that_is_then_moved",
    r"sudo python3 tools/arm64_root.py && cmake --preset aarch64": "test_aarch64_debian13.py::test_hooks_threads_and_traces_on_a_guarded_libc",
    r"qemu-system-x86_64 … -gdb unix:\S+,server=on,wait=off$": "test_kernel.py::test_the_guest_is_left_as_it_was_found",
}
TOOLS = {"grapnel", "cat", "cc", "cd", "clang", "clang-19", "cmake", "export", "jq", "ln", "make", "opt-19"}
PLACEHOLDERS = {"CMD": "./server", "LIB": "libm.so.6", "SECONDS": "0.3", "(?<=--core )FILE": "core"}
LEAKY, SERVICE = "../../examples/leaky_server.c", "../../examples/service.c"
# The files that commands speak of, by name; and by page, where a name stands for something else there.
PROGRAM_SOURCES = {
    "server": LEAKY,
    "daemon": LEAKY,
    "entrypoint.sh": LEAKY,
    "tests": "hello.c",
    "app": "inlined.c",
    "docs/trace.md: app": "traced.c",
}
TEXT_FILES = {
    "known.txt": "thread: flush\n",
    "commands.txt": "lm\n",
    "hit.c": '#include <stdio.h>\nvoid __inserted_func(int n) { printf("inserted %d\\n", n); }\n',
    "app.rules": "before call *test* => __inserted_func(42)\n",
    "app.c": "long product(long a, long b) { return a * b; }\nint parse_test(void) { return 0; }\n"
    "int main(void) { return parse_test(); }\n",
    "Makefile": "made: app.c\n\t$(CC) app.c -o made\n",
    "configure": '#!/bin/sh\nexport "$@" && $CC app.c -o conftest && ./conftest\n',
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_executable(app app.c)\n",
}
EXAMPLE_FOLDERS = {"docs/preload.md": "preload", "docs/java-and-python.md": "."}
C_CONTEXT = """
int pid; uint64_t offset; size_t size; void code_under_test(void);
struct grapnel_error error; struct grapnel_threads *tracker; struct grapnel_threads_snapshot *snapshot;
struct grapnel_report *report;
"""


class Scene:
    """A reader's directory, in which a page's commands run one after another."""

    def __init__(self, page, prefix, build_directory, compiled, processes, stack):
        self.page, self.prefix, self.build_directory = page, prefix, build_directory
        self.compiled, self.processes, self.stack = compiled, processes, stack
        self.directory, self.settings, self.guest = processes.directory, "", None
        self.pids = {}
        (libraries,) = {path.parent for path in prefix.rglob("*.pc")}
        self.environment = {**os.environ, "HOME": self.directory, "PKG_CONFIG_PATH": libraries}
        self.environment["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"
        self.plugins = libraries.parent / "grapnel"
        (self.directory / "bin").mkdir()
        shutil.copytree(ROOT / "examples", self.directory / "examples")
        for name, text in TEXT_FILES.items():
            (self.directory / name).write_text(text)
            (self.directory / name).chmod(0o755)
        if folder := EXAMPLE_FOLDERS.get(page):
            shutil.copytree(ROOT / "examples" / folder, self.directory, dirs_exist_ok=True)
            output_of("make", cwd=self.directory)

    def pid(self, command):
        """Of a process of our own, whatever number the page shows."""
        is_watched = "grapnel threads" in command and "--duration" not in command
        launcher = ("threads", "--") if is_watched else ("trace", "--last=1M", "--") if "trace" in command else ()
        if launcher not in self.pids:
            service = self.compiled(SERVICE)
            started = self.processes.spawn(*([self.processes.path, *launcher] if launcher else []), service)
            found = ["pgrep", "--pgroup", str(started.pid), "--exact", service.name]
            self.pids[launcher] = await_state(lambda: subprocess.run(found, text=True, capture_output=True).stdout)
        return self.pids[launcher].strip()

    def stub(self, command):
        if "/guest" not in command:
            return self.processes.gdbserver("127.0.0.1:0", self.compiled("hello.c"))
        self.guest = self.guest or self.stack.enter_context(booted("6.1"))
        return str(self.guest.stub)

    def provide(self, name):
        file = self.directory / name
        if file.exists():
            return
        if source := PROGRAM_SOURCES.get(f"{self.page}: {name}", PROGRAM_SOURCES.get(name)):
            shutil.copy(self.compiled(source), file)
        elif name == "core":
            self.processes.dump(self.compiled("stacks.c"), "crash", "give_up").rename(file)
        elif name == "leaks.json":
            output_of(self.processes.path, "threads", "-o", file, "--", self.compiled(LEAKY))
        elif name == "app.ll":
            output_of("clang-19", "-g", "-S", "-emit-llvm", "app.c", cwd=self.directory)
        elif name == "vmlinux":
            self.stub("/guest")
            file.symlink_to(self.guest.kernel.vmlinux())

    def fit(self, command):
        """The command with this scene's things in place of the reader's."""
        if docker := re.match(r"ENTRYPOINT (.*)", command):
            command = shlex.join(word.replace("/reports/", "/").replace("/", "./") for word in json.loads(docker[1]))
        while re.search(r" \[[^][]*\](\.\.\.)?", command) and command.startswith("grapnel "):
            command = re.sub(r" \[[^][]*\](\.\.\.)?", "", command)
        changes = {
            r" +# .*|(?<=CMD)\.\.\.|sudo (?=cmake --install)": "",
            **{rf"\b{word}\b": value for word, value in PLACEHOLDERS.items()},
            r"(?<=--duration )\d\d+": "0.3",
            r"(?<= -p )\w+": lambda _: self.pid(command),
            r"(?<=--remote )\S+": lambda _: self.stub(command),
            r"(?<=grapnel sym -e \./app )(-\w+) 0x\w+": lambda found: f"{found[1]} {self.inlined_address()}",
            r"(?<=--prefix )\S+": "installed",
        }
        for pattern, change in changes.items():
            command = re.sub(pattern, change, command)
        assert not re.search(r"""(^|[\s='">])/(?!dev/null|tmp/guest-)\w""", command), "it has a path of the machine's"
        command = re.sub(r"\bbuild/bin/(?=grapnel )", "", command)
        for step in re.split(r" && | \| (?=\w+ )", re.sub(r"""'[^']*'|"[^"]*\"""", "", command)):
            program = next((word for word in step.split() if "=" not in word), "export")
            assert program in TOOLS or program.startswith("./"), f"no fixture has {program}"
            need(*{program} & TOOLS - {"grapnel", "cd", "export"})
        for name in re.findall(r"[\w.]+", command.replace("./", "")):
            self.provide(name)
        command = re.sub(r"(?<=--install )build|build(?=/examples/)", str(self.build_directory), command)
        return command.replace("PREFIX/lib/grapnel", str(self.plugins))

    def inlined_address(self):
        self.provide("app")
        line = next(n for n, text in enumerate((PROGRAMS / "inlined.c").open(), 1) if "line: innermost" in text)
        listing = output_of("objdump", "-l", "--disassemble=outer", self.directory / "app")
        return "0x" + re.search(rf"inlined.c:{line}\b.*\n +(\w+):", listing)[1]

    def run(self, example):
        """The lines of the example's output that nothing in the real one resembles, and the real one."""
        command = self.fit(example.command)
        if command.startswith("cat "):
            (self.directory / command.split()[1]).write_text(example.output + "\n")
        run = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", self.settings + command],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": TIMEOUT},
            input=example.stdin,
            cwd=self.directory,
            env=self.environment,
        )
        assert run.returncode == 0, f"{command}\n{run.stdout}"
        if re.fullmatch(r"""(export )?\w+=('[^']*'|"[^"]*"|\S*)""", command):
            self.settings += command + "\n"
        shapes = set(map(shape, run.stdout.splitlines()))
        return [line for line in example.output.splitlines() if line and shape(line) not in shapes], run.stdout


def check_names(prefix, command):
    """Tasks, commands and options exist, also those that a synopsis only offers."""
    if task := re.match(r"\./dev ([a-z]+)( [a-z]\w*)?", command):
        (usage,) = re.findall(rf"^  {task[1]} .*", output_of(ROOT / "dev", "help"), re.M)
        assert not task[2] or task[2] in usage or (ROOT / f"bench/bench_{task[2].strip()}.py").exists()
    if words := re.match(r"grapnel ([a-z]+)\b((?:(?! -- ).)*)", command):
        usage = output_of(prefix / "bin/grapnel", words[1], "--help")
        assert set(re.findall(r"--[a-z-]+", words[2])) <= set(re.findall(r"--[a-z-]+", usage)), command


def scenes():
    for page in PAGES:
        for is_slow in False, True:  # a vmlinux is a download of hundreds of megabytes
            if chosen := [example for example in examples(page) if ("vmlinux" in example.command) == is_slow]:
                yield pytest.param(
                    page, chosen, id=page + " with a vmlinux" * is_slow, marks=[pytest.mark.slow] * is_slow
                )


@pytest.mark.parametrize("page, chosen", scenes())
def test_commands(page, chosen, prefix, build_directory, compiled, bt):
    with contextlib.ExitStack() as stack:
        scene = Scene(page, prefix, build_directory, compiled, bt, stack)
        for example in chosen:
            check_names(prefix, example.command)
            example.command = re.sub(r"^\./dev [^&]*(&& |$)", "", example.command)
            if covering := [test for start, test in RUN_ELSEWHERE.items() if re.match(start, example.command)]:
                file, name = covering[0].split("::")
                assert f"def {name}(" in (ROOT / "tests/e2e" / file).read_text()
            elif example.command:
                # A live process shows a trend only after a while.
                for _ in range(20 if " -p " in example.command else 1):
                    unlike, output = scene.run(example)
                    if not unlike:
                        break
                    time.sleep(0.25)
                assert not unlike, f"{example.command}\n{output}"


def test_commands_in_the_text_exist(prefix):
    for command in {mention for page in PAGES for mention in mentions(page)}:
        check_names(prefix, command)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "c")])
def test_c_compiles(page, prefix, tmp_path):
    headers = [header.relative_to(prefix / "include") for header in (prefix / "include/grapnel").iterdir()]
    headers = ["signal.h", "stdio.h", *(header for header in headers if header.name != "instrument.h")]
    (tmp_path / "context.h").write_text("".join(f"#include <{header}>\n" for header in headers) + C_CONTEXT)
    flags = [
        "-include",
        "context.h",
        "-fsyntax-only",
        "-Wall",
        "-Wno-unused",
        "-Werror",
        *library_flags(prefix, "--cflags")[:-1],
    ]
    for block in blocks(page, "c"):
        for name, text in c_files(block).items():
            (tmp_path / name).write_text(text)
            if name.endswith(".h"):
                flags += ["-include", name]
            else:
                output_of("gcc", *flags, name, cwd=tmp_path)


def test_json_is_json():
    for text in (text for page in PAGES for text in blocks(page, "json")):
        for value in re.split(r"\n(?={)", text.replace("FRAME", "{}")):
            assert json.loads(value)


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text) if page.endswith(".md") else []:
            target = ((ROOT / page).parent / path if path else ROOT / page).resolve()
            assert target.exists(), f"{page}: {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings], f"{page}: {anchor}"
    assert {page for page in PAGES if page.startswith("docs/")} <= set(
        re.findall(r"\((docs/.*?)[)#]", PAGES["README.md"])
    )
