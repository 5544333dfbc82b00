"""What --vmlinux adds, from Debian's debug packages. binutils reads the same file for the truth."""

import re
import shutil
from pathlib import Path

import pytest
from harness import need, output_of
from kernels import ALL_SERIES, Kernel, booted, paused_idle, run, stacks
from naming import LLVM_SYMBOLIZER

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=ALL_SERIES)
def guest(request):
    with booted(request.param) as guest:
        yield guest


@pytest.fixture(scope="module")
def vmlinux(guest):
    return guest.kernel.vmlinux()


@pytest.fixture(scope="module")
def symbols(vmlinux):
    need("nm")
    return {
        name: (int(value, 16), kind)
        for value, kind, name in map(str.split, output_of("nm", "--defined-only", vmlinux).splitlines())
    }


def test_frames_gain_lines_and_inlined_calls(prefix, guest, vmlinux, symbols):
    need(LLVM_SYMBOLIZER[0])
    slide = guest.address_of("_text") - symbols["_text"][0]
    with paused_idle(guest):
        plain = stacks(prefix, "--remote", guest.stub, "--tasks")
        full = stacks(prefix, "--remote", guest.stub, "--tasks", "--vmlinux", vmlinux)
    for ours, theirs in zip(full, plain, strict=True):
        assert [f["address"] for f in ours["frames"] if not f["inlined"]] == [f["address"] for f in theirs["frames"]]
    callers = [frame for frame in full[0]["frames"] if frame["address"] != full[0]["frames"][0]["address"]]
    calls = dict.fromkeys(hex(int(frame["address"], 16) - slide - 1) for frame in callers)
    sources = re.findall(r"([^/\n]+):(\d+)", output_of(*LLVM_SYMBOLIZER, "-e", vmlinux, *calls))
    assert [(Path(frame["file"]).name, str(frame["line"])) for frame in callers] == sources
    assert any(frame["inlined"] for frame in callers)
    assert callers[-1]["function"].endswith("_startup_64")


def test_x_gives_slid_addresses_and_parameter_types(prefix, guest, vmlinux, symbols):
    slide = guest.address_of("_text") - symbols["_text"][0]
    text = run(prefix, "shell", "--remote", guest.stub, "--vmlinux", vmlinux, "-c", "x lk!*startup_64").stdout
    found = {name: int(address, 16) for address, name in re.findall(r"(\w+) +lk!(\w+)", text)}
    wanted = {
        name: value + slide * (kind != "A") for name, (value, kind) in symbols.items() if name.endswith("startup_64")
    }
    assert found == wanted and {"startup_64", "secondary_startup_64", "__startup_64"} <= set(found)
    assert re.search(r"lk!__startup_64\((long unsigned int|unsigned long), struct boot_params \*\)", text)
    assert set(re.findall(r"lk!(\w+) \(absolute\)", text)) == {name for name in wanted if symbols[name][1] == "A"}


def test_a_vmlinux_alone_is_lk_too(prefix, vmlinux, symbols):
    text = run(prefix, "shell", vmlinux, "-c", "x lk!start_kernel").stdout
    assert text == f"{symbols['start_kernel'][0]:#x}  lk!start_kernel(void)\n"


def test_the_vmlinux_of_another_kernel_is_not_used(prefix, guest):
    (other,) = (kernel for kernel in map(Kernel, ALL_SERIES) if kernel.release != guest.kernel.release)
    with paused_idle(guest):
        result = run(prefix, "bt", "--remote", guest.stub, "--vmlinux", other.vmlinux())
    assert "does not match this kernel" in result.stderr and guest.kernel.release in result.stderr
    assert "lk!do_idle" in result.stdout and "idle.c" not in result.stdout


def test_an_installed_vmlinux_is_found_by_build_id(prefix, guest, vmlinux, tmp_path):
    need("readelf")
    build_id = re.search(r"Build ID: (\w+)", output_of("readelf", "-n", vmlinux))[1]
    installed = tmp_path / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    installed.parent.mkdir(parents=True)
    shutil.copy(vmlinux, installed)
    with paused_idle(guest):
        found = stacks(prefix, "--remote", guest.stub, "--sysroot", tmp_path)
        given = stacks(prefix, "--remote", guest.stub, "--vmlinux", vmlinux)
    installed.unlink()
    assert [(f["function"], f["line"]) for f in found[0]["frames"]] == [
        (f["function"], f["line"]) for f in given[0]["frames"]
    ]
    assert found[0]["frames"][0]["build_id"] == build_id
