"""Runs the tests that qemu-user cannot, on Debian's arm64 kernel. Those that need Java, Go, Node.js or musl skip."""

import ast
import contextlib
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from arm64_guest import TOOLS, Arm64Guest
from harness import need, need_cpu, need_root
from roots import PROJECT

pytestmark = pytest.mark.slow

BUILD = PROJECT / "build/aarch64"
# Whole files, but for the tests that have these words in their names: they need other tools, or too much speed.
FILES = {
    "e2e/test_attach.py": "thread_sanitizer",
    "e2e/test_bt_cores.py": "other_cpus",
    "e2e/test_bt_crashes.py": "",
    "e2e/test_bt_processes.py": "",
    "e2e/test_bt_remote.py": "qemu_user",
    "e2e/test_processes.py": "more_children",
    "e2e/test_shell.py": "bad_command bad_usage kernel_has a_guest",
    "e2e/test_shell_names.py": "",
    "e2e/test_threads_live.py": "burst",
    "safety/test_attaching.py": "any_step[churns]",
}
TOO_SLOW = "every_exported uftrace racing_creators stalled_disk forks_do_not_deadlock memory_does_not_follow full_table"


def marked_tests(path):
    functions = (node for node in ast.parse(path.read_text()).body if isinstance(node, ast.FunctionDef))
    return [f.name for f in functions if f.name.startswith("test_") and "need_real_kernel()" in ast.unparse(f)]


@pytest.fixture(scope="module")
def guest():
    need_cpu("x86_64"), need_root(), need(*TOOLS)
    for command in (
        ["/usr/bin/python3", "-B", "tools/arm64_root.py"],
        ["cmake", "--preset", "aarch64"],
        ["ninja", "-C", BUILD],
    ):
        subprocess.run(command, cwd=PROJECT, check=True)
    with tempfile.TemporaryDirectory(prefix="guest-") as directory:  # short, for the sockets
        with contextlib.closing(Arm64Guest(Path(directory))) as guest:
            for folder in "bench", "docs", "tests", "tools":
                shutil.copytree(PROJECT / folder, guest.shared / folder)
            yield guest


def passes(guest, folder, left_out, *tests):
    """Each test's own directory is made in `folder`."""
    options = ["--build", str(BUILD), f"--basetemp={folder}", "-m", "not slow", "-vv", "--tb=short", "--color=no"]
    options += ["-k", " and ".join(f"not {word}" for word in left_out.split()), "--show-capture=no"]
    script = Path(tempfile.mkdtemp(dir=guest.shared), "run")  # the console takes only short lines
    script.write_text(shlex.join(["python3", "-m", "pytest", *options, *tests]))
    text = guest.run(f"cd {guest.shared}/tests; sh {script} </dev/null")
    print(text)
    summary = text.splitlines()[-1]
    if "passed" not in summary or re.search("failed|error", summary):
        pytest.fail(text[text.find("\n==", text.rfind("%]")) :], pytrace=False)


@pytest.mark.parametrize("file", FILES)
def test_file(guest, file):
    passes(guest, "/tmp/pytest", FILES[file], file)


def test_extensions_of_aarch64(guest):
    passes(guest, guest.shared / "pytest", "operands 64_kib lld", "e2e/test_aarch64.py")


def test_what_other_files_leave_to_a_real_kernel(guest):
    tests = PROJECT / "tests"
    others = {str(path.relative_to(tests)) for path in tests.glob("*/test_*.py")} - set(FILES)
    marked = [f"{file}::{name}" for file in sorted(others) for name in marked_tests(tests / file)]
    passes(guest, guest.shared / "pytest", f"O0 clang {TOO_SLOW}", *marked)
