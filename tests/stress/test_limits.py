"""Input at and beyond the limits in docs/limits.md, under a cap on memory, CPU time and the size of files."""

import json
import re
import struct
import subprocess

import pytest
from harness import PROGRAMS, TIMEOUT, need, output_of
from stack_harness import bt

SUBJECT = PROGRAMS.parent / "stress/subject.c"
MIB = 1 << 20


@pytest.fixture
def capped(prefix, tmp_path):
    def run(*arguments, status=0, memory=256 * MIB, fed_by="true"):
        caps = f"--as={memory}", "--cpu=60", f"--fsize={max(memory, 1024 * MIB)}"
        command = ["sh", "-c", f'{fed_by} | "$@"', "sh", "prlimit", *caps, prefix / "bin/grapnel", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=TIMEOUT)
        assert done.returncode == status, done.stderr[-2000:]
        return done

    return run


def assemble(directory, text):
    (directory / "made.s").write_text(text)
    output_of("gcc", "-shared", "-nostdlib", "made.s", "-o", "made", cwd=directory)
    return re.search(r"(\w+) T", output_of("nm", directory / "made"))[1]


@pytest.mark.parametrize("byte", [0, 1])
def test_packed_core_that_promises_a_terabyte(capped, tmp_path, byte):
    head = struct.pack("<16s2HI3QI6H", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    head += struct.pack("<2I6Q", 1, 6, 120, 0x10000, 0, 1 << 40, 1 << 40, 1)
    as_it_is = struct.pack("<I", len(head) << 3)[:3] + head
    repeated = struct.pack("<I", byte << 24 | 128 << 10 << 3 | 2)
    (tmp_path / "core").write_bytes(bytes.fromhex("28b52ffd0058") + as_it_is + repeated * (8 << 20))
    assert "over 32 GiB" in capped("bt", "--core", "core", status=1).stderr


def test_section_that_promises_a_terabyte(capped, compiled, tmp_path):
    program = compiled(SUBJECT, "-gz")
    data = bytearray(program.read_bytes())
    offset = int(re.search(r"\.debug_info +\w+ +\w+ (\w+)", output_of("readelf", "-SW", program))[1], 16)
    struct.pack_into("<Q", data, offset + 8, 1 << 40)
    (tmp_path / "program").write_bytes(data)
    done = capped("sym", "-fe", "program", "main")
    assert done.stdout.startswith("main\n") and ".debug_info is damaged" in done.stderr


def test_scopes_nested_a_million_deep(capped, tmp_path):
    address = assemble(
        tmp_path,
        # A unit, a function and its lexical blocks, in DWARF 4.
        """.globl deep; .type deep, %function; deep: .Lcode: .zero 16; .size deep, 16
        .section .debug_abbrev; .byte 1, 0x11, 1, 0x11, 1, 0x12, 0x0b, 0, 0,  2, 0x0b, 1, 0, 0
        .byte 3, 0x2e, 1, 0x11, 1, 0x12, 0x0b, 0, 0,  0
        .section .debug_info; .long 2f - 1f; 1: .short 4; .long 0; .byte 8, 1; .quad .Lcode; .byte 16
        .byte 3; .quad .Lcode; .byte 16; .fill 1000000, 1, 2; .zero 1000002; 2:
        """,
    )
    done = capped("sym", "-fe", "made", address)
    assert done.stdout.startswith("deep\n") and "damaged" in done.stderr


@pytest.mark.parametrize("name", ["_Z1f" + "P" * 1_000_000 + "i", "_R" + "Nv" * 8000 + "C1a" + "1b" * 100], ids=len)
def test_name_that_is_too_long_or_deep_stays_mangled(capped, tmp_path, name):
    address = assemble(tmp_path, f".globl {name}; .type {name}, %function; {name}: .zero 16; .size {name}, 16\n")
    assert capped("sym", "-fCe", "made", address).stdout.splitlines()[0] == name


@pytest.mark.parametrize(
    "arguments, fed_by, status, words",
    [
        (("sym", "-e", "/bin/sh"), "cat /dev/zero", 1, "a line is over 16 MiB"),
        (("report", "-"), "yes", 1, "it is not a trace"),
        (("report", "/dev/zero"), "true", 1, "cannot read /dev/zero"),
        (("bt", "--core", "/dev/zero"), "true", 1, "not a regular file"),
        (("threads", "--suppress", "/dev/stdin", "true"), "yes", 125, "over 256 MiB"),
        (("threads", "--baseline", "/dev/zero", "true"), "true", 125, "NUL byte"),
        (("threads", "--baseline", "/dev/stdin", "true"), "yes [ | head -1000000", 125, "depth"),
        (("cc", "--rules", "/dev/stdin", "--", "clang"), "yes", 125, "over 256 MiB"),
        (("threads", "--name", "re:((a{32000}){32000}){32000}", "true"), "true", 125, "emory"),
    ],
)
def test_endless_input(capped, arguments, fed_by, status, words):
    assert words in capped(*arguments, fed_by=fed_by, status=status, memory=640 * MIB).stderr


def test_stack_of_two_million_frames(capped, compiled):
    deep = "prlimit", f"--stack={128 * MIB}", "--core=0", compiled(SUBJECT), "crash", 2_000_000
    report = capped("bt", "--", *deep, status=134, memory=512 * MIB).stderr
    assert "descend" in report and "incomplete:" in report and len(report) < 2000


@pytest.mark.parametrize("depth", [200_000, pytest.param(5_000_000, marks=pytest.mark.slow)])
def test_deep_trace_in_each_format(capped, compiled, depth):
    deep = "prlimit", f"--stack={512 * MIB}", compiled(SUBJECT), "return", depth
    capped("trace", "-f", "descend", "--", *deep, memory=4096 * MIB)
    memory = 128 * MIB + 200 * depth
    report = json.loads(capped("report", "--format=json", "--slowest=1", memory=memory).stdout)
    kept = min(depth, 1 << 22)
    assert (report["calls"], report["dropped"]) == (kept, depth - kept)
    for name in "text", "tree", "html", "perfetto":
        capped("report", f"--format={name}", "-o", "/dev/null", memory=memory)


def test_too_few_descriptors_give_the_whole_result_or_the_cause(bt, compiled):
    process = bt.settle(bt.start(compiled(SUBJECT), "wait"))
    whole = bt.text("-p", process.pid).stdout
    endings = set()
    for limit in range(4, 16):
        command = ["prlimit", f"--nofile={limit}", bt.path, "bt", "-p", str(process.pid)]
        done = subprocess.run(command, cwd=bt.directory, capture_output=True, text=True, timeout=TIMEOUT)
        assert "has ended" not in done.stderr
        assert done.stdout == whole if done.returncode == 0 else "raise ulimit -n" in done.stderr
        endings.add(done.returncode)
    assert endings == {0, 1}
