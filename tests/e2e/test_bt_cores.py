"""`grapnel bt --core`, on cores from the kernel, from gcore and from qemu-user."""

import re
import shutil
import signal
import socket
import struct
from pathlib import Path

import pytest
from harness import CPU, LIBRARY, marked_line, need, output_of
from stack_harness import *
from test_real_programs import PYTHON


def test_kernel_core_agrees_with_peers_also_when_compressed(bt, compiled):
    need("zstd")
    program = compiled("stacks.c")
    core = bt.dump(program, "crash", "write_nowhere")
    threads = bt.threads("--core", core)
    assert [thread["signal"] for thread in threads] == [signal.SIGSEGV, None, None]
    assert goes_through(threads[0], ["write_nowhere", *CALLS]) and threads[0]["fault"] == "nothing is mapped at 0x0"
    assert threads[0]["frames"][0]["line"] == marked_line("stacks.c", "fault")
    assert addresses(threads) == addresses_by_eu_stack("--core", core)
    assert lines(threads)[threads[0]["tid"]] == lines_by_gdb(program, core)[threads[0]["tid"]]
    output_of("zstd", "-q", core, "-o", f"{core}.zst")
    assert bt.threads("--core", f"{core}.zst") == threads


def test_gcore_of_python_agrees_with_eu_stack(bt):
    core = bt.gcore(bt.settle(bt.start("/usr/bin/python3", "-c", PYTHON)).pid)
    threads = bt.threads("--core", core)
    assert addresses(threads) == addresses_by_eu_stack("--core", core)
    assert len(threads) == 6 and all(thread["complete"] and not thread["signal"] for thread in threads)


def ask(stub, request):
    stub.sendall(b"+$%s#%02x" % (request, sum(request) % 256))
    received = b""
    while not (packet := re.search(rb"\$(.*)#..", received, re.DOTALL)):
        received += stub.recv(1 << 16)
    return re.sub(rb"}(.)", lambda escape: bytes([escape[1][0] ^ 0x20]), packet[1], flags=re.DOTALL)


def riscv_core(bt, *command):
    """qemu-user writes none for RISC-V, so this lays out what its stub says as Linux would."""
    emulator = bt.under_qemu("riscv64", *command)
    with socket.socket(socket.AF_UNIX) as stub, open(f"/proc/{emulator.pid}/mem", "rb") as memory:
        stub.connect(str(bt.directory / "stub"))
        stop = ask(stub, b"c")
        while not stop.startswith(b"T0b"):  # passes on each signal before the SIGSEGV
            stop = ask(stub, b"C" + stop[1:3])
        ask(stub, b"Hg" + re.search(rb"thread:([^;]+)", stop)[1])
        *integers, pc = struct.unpack_from("<33Q", bytes.fromhex(ask(stub, b"g").decode()))
        status = struct.pack("<12xH18xI76x32Q8x", signal.SIGSEGV, emulator.pid, pc, *integers[1:])
        notes = [(1, status), (6, ask(stub, b"qXfer:auxv:read::0,800")[1:])]  # NT_PRSTATUS and NT_AUXV
        parts = [(4, 0, b"".join(struct.pack("<3I8s", 5, len(body), kind, b"CORE") + body for kind, body in notes))]
        for start, end in re.findall(r"^(\w{10})-(\w+) r", Path(f"/proc/{emulator.pid}/maps").read_text(), re.M):
            parts.append((1, memory.seek(int(start, 16)), memory.read(int(end, 16) - int(start, 16))))
    core = struct.pack("<16s2HI3QI6H", b"\x7fELF\2\1\1", 4, 243, 1, 0, 64, 0, 0, 64, 56, len(parts), 0, 0, 0)
    offset = 64 + 56 * len(parts)
    for kind, address, body in parts:
        core += struct.pack("<2I6Q", kind, 4, offset, address, 0, len(body), len(body), 1)
        offset += len(body)
    (bt.directory / "riscv").write_bytes(core + b"".join(body for *_, body in parts))
    return bt.directory / "riscv"


@pytest.mark.parametrize("cpu", ["aarch64", "riscv64"])
@pytest.mark.parametrize("job", ["write_nowhere", "fault_in_handler"])
def test_other_cpus(bt, compiled, cpu, job):
    need(f"qemu-{cpu}")
    program = compiled("stacks.c", "-gdwarf-4", compiler=f"{cpu}-linux-gnu-gcc")
    root = f"/usr/{cpu}-linux-gnu"
    command = (program, "crash", job)
    core = riscv_core(bt, *command) if cpu == "riscv64" else bt.dump(f"qemu-{cpu}", "-L", root, *command)
    faulting = bt.threads("--core", core, "--exe", program, "--sysroot", root)[0]
    assert (names(faulting)[0], faulting["signal"]) == ("write_nowhere", signal.SIGSEGV)
    assert f"{job} inner middle outer" in " ".join(map(str, names(faulting)))
    assert faulting["frames"][-1]["module"].endswith("/libc.so.6")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_changed_library_is_flagged_and_not_used(bt, compiled, tmp_path, build_id):
    options = (*LIBRARY, f"-Wl,--build-id={build_id}")
    original = compiled("stacks_library.c", *options)
    library = shutil.copy(original, tmp_path / "libstacks.so")
    process = bt.settle(bt.start(compiled("stacks.c"), "threads", "in_library", library))
    core = bt.gcore(process.pid)
    process.communicate()
    shutil.copy(compiled("stacks_library.c", *options, "-DOTHER"), library)
    run = bt.read("--core", core, status=1)
    assert "libstacks.so has changed" in run.stderr and "impostor" not in run.stdout
    thread = run.report["threads"][1]
    assert str(library) in [frame["module"] for frame in thread["frames"]]
    if CPU == "x86_64":
        assert "libstacks.so has changed" in thread["stopped_because"]
    else:  # frame pointers lead through it
        assert goes_through(thread)

    kept = tmp_path / "root" / library.relative_to("/")
    kept.parent.mkdir(parents=True)
    shutil.copy(original, kept)
    assert goes_through(
        bt.threads("--core", core, "--sysroot", tmp_path / "root")[1], ["through_library", "in_library"]
    )


def test_program_that_has_moved_and_one_that_is_wrong(bt, compiled, tmp_path):
    core = bt.dump(shutil.copy(compiled("stacks.c"), tmp_path / "app"), "crash", "give_up")
    wrong = bt.read("--core", core, "--exe", compiled("hello.c"), status=1)
    assert "is not the program that ran" in wrong.stderr and goes_through(wrong.report["threads"][0])
    (tmp_path / "app").unlink()
    lost = bt.read("--core", core, status=1)
    assert "app is missing" in lost.stderr and "--exe" in lost.stderr and "abort" in names(lost.report["threads"][0])
    assert goes_through(bt.threads("--core", core, "--exe", compiled("stacks.c"))[0])


def test_truncated_core_gives_what_it_has(bt, compiled):
    core = bt.dump(compiled("stacks.c"), "crash", "write_nowhere")
    whole = core.read_bytes()
    core.write_bytes(whole[: len(whole) - 150_000])
    run = bt.read("--core", core, status=1)
    assert "is truncated" in run.stderr and goes_through(run.report["threads"][0])
    (main,) = (thread for thread in run.report["threads"] if thread["name"] == "stacks")
    assert "cut short" in main["stopped_because"] and len(main["frames"]) >= 1
    for size in (64, 1000, 20_000, 100_000):
        core.write_bytes(whole[:size])
        assert "truncated" in bt.text("--core", core, status=1).stderr


@pytest.mark.parametrize(
    "content, message",
    [(b"", "empty"), (b"text\n" * 99, "not a core"), (b"\x28\xb5\x2f\xfd" + b"\xff" * 99, "cannot read")],
)
def test_file_that_is_no_core(bt, tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    assert message in bt.text("--core", "file", status=1).stderr


def test_path_that_is_no_core(bt):
    for path, message in [("missing", "No such file"), ("/dev/zero", "not a regular file"), (bt.path, "not a core")]:
        assert message in bt.text("--core", path, status=1).stderr


def test_unpacking_ends_where_the_core_does(bt, compiled):
    need("zstd")
    core = bt.dump(compiled("stacks.c"), "crash", "write_nowhere")
    output_of("zstd", "-q", core, "-o", f"{core}.zst")
    run_of_zeros = struct.pack("<I", 128 << 10 << 3 | 2)  # a block of one repeated byte
    with open(f"{core}.zst", "ab") as packed:
        packed.write(bytes.fromhex("28b52ffd0058") + run_of_zeros * (8 << 20))  # a frame of a terabyte
    assert bt.threads("--core", f"{core}.zst") == bt.threads("--core", core)


def test_threads_that_share_a_deep_stack_have_one_budget(bt, compiled):
    core = bt.dump(compiled("stacks.c"), "crash", "overflow")
    data = bytearray(core.read_bytes())
    start, size = struct.unpack_from("<Q16xQ", data, 64 + 8)  # the kernel puts the notes first, and the culprit's
    status = data[start : start + 20 + struct.unpack_from("<I", data, start + 4)[0]]
    notes = data[start : start + size] + status * 300
    struct.pack_into("<Q", data, 64 + 8, len(data))
    struct.pack_into("<Q", data, 64 + 32, len(notes))
    core.write_bytes(data + notes)
    assert "over two million frames" in bt.text("--core", core).stdout


def test_program_is_headed_by_the_name_that_it_was_run_by(bt, compiled, tmp_path):
    link = tmp_path / "a-link-with-a-long-name"
    link.symlink_to(compiled("stacks.c"))
    process = bt.settle(bt.start(link, "threads", "in_pause"))
    assert bt.text("-p", process.pid).stdout.startswith(f"{link.name} (pid")
    assert bt.text("--core", bt.dump(link, "crash", "give_up")).stdout.startswith(f"{link.name} (pid")
