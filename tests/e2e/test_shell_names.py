"""Which place a name stands for. The truth is what the loader tells the program, and nm."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import need, output_of
from kernels import run


@pytest.fixture(scope="module")
def bound(compiled):
    library = compiled("shell_names.c", "-DLIBRARY", "-shared", "-fPIC")
    preloaded = library.rename(library.with_name("libown.so"))
    command = [compiled("shell_names.c")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={"LD_PRELOAD": str(preloaded)}) as process:
        yield ["-p", str(process.pid)], {name: int(address, 16) for name, address in map(str.split, process.stdout)}
        process.kill()


def test_a_bare_name_is_what_the_loader_binds(prefix, bound):
    target, addresses = bound
    result = run(prefix, "shell", *target, *(f"-cdb {name} 1" for name in addresses))
    assert [int(line.split()[0], 16) for line in result.stdout.splitlines()] == list(addresses.values()), result.stderr


def test_an_offset_from_a_function_that_has_its_modules_name(prefix, bound):
    target, addresses = bound
    for offset in (+2, -8):
        text = run(prefix, "shell", *target, f"-cdb shell_names{offset:+} 1").stdout
        assert int(text.split()[0], 16) == addresses["shell_names"] + offset


def test_a_file_has_no_copy_of_a_thread_local(prefix, compiled):
    assert "is thread-local" in run(prefix, "shell", compiled("shell_names.c"), "-cdb own_of_thread").stderr


def test_a_thread_local_is_the_current_threads_copy(prefix, compiled):
    command = [compiled("thread_locals.c"), compiled("thread_locals.c", "-DLIBRARY", "-shared", "-fPIC")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for tid, own, error in [process.stdout.readline().split() for _ in range(2)]:
            result = run(prefix, "shell", "-p", str(process.pid), f"-c~~{tid}; dq own 1; db libc!errno 1; db late")
            _, first, second = map(str.split, result.stdout.splitlines())
            assert [int(word, 16) for word in (*first[:2], second[0])] == [int(own, 16), int(tid), int(error, 16)]
            assert "'late' is thread-local, and its library was loaded late" in result.stderr


def test_the_return_address_of_a_last_call_is_named_as_in_a_stack(prefix, compiled):
    need("nm")
    program = compiled("shell_names.c")
    size = int(re.search(r"(\w+) T shell_names", output_of("nm", "-S", program))[1], 16)
    place = f"shell_names!shell_names+{size:#x}"
    assert place in run(prefix, "shell", program, f"-cln {place}").stdout


def test_a_stack_shows_where_a_signal_came(prefix, compiled):
    text = run(prefix, "bt", "--", compiled("shell_names.c"), "fault").stderr
    handler, interrupted = text.split("a signal interrupted the frame below")
    assert "!shell_names" in handler and "!main" in interrupted
    if "__libc_start_call_main" in text and Path("/lib64/ld-linux-x86-64.so.2").exists():  # libc's debug file is here
        assert handler.split()[-1] == "libc!__restore_rt"
