"""Whatever goes wrong on the way to a kernel's stacks is said, and the guest runs on."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess

import pytest
from harness import TIMEOUT, await_state
from kernels import booted, names, paused_idle, run


@pytest.fixture(scope="module")
def guest():
    with booted("6.1") as guest:
        yield guest


@pytest.fixture(scope="module")
def dumps(guest):
    with paused_idle(guest):
        return {kind: guest.dump(guest.directory / kind, kind) for kind in ("elf", "kdump-zlib")}


def has_stacks(result):
    return "do_idle" in names(json.loads(result.stdout)["threads"][0])


@pytest.mark.parametrize(
    "vmlinux, problem",
    [("/bin/sh", "does not match this kernel"), ("/no/vmlinux", "No such file"), (None, "not an ELF file")],
)
def test_a_wrong_vmlinux_is_named_and_kallsyms_serves(prefix, guest, dumps, vmlinux, problem):
    vmlinux = vmlinux or guest.kernel.image
    result = run(prefix, "bt", "--format=json", "--core", dumps["elf"], "--vmlinux", vmlinux)
    assert os.path.basename(vmlinux) in result.stderr and problem in result.stderr and "debug package" in result.stderr
    assert result.returncode == 1 and has_stacks(result)


@pytest.mark.parametrize("kind", ["elf", "kdump-zlib"])
@pytest.mark.parametrize("share", [0.0002, 0.1, 0.99])
def test_a_truncated_dump_is_called_that(prefix, dumps, tmp_path, kind, share):
    cut = tmp_path / "cut"
    with dumps[kind].open("rb") as whole:
        cut.write_bytes(whole.read(int(share * dumps[kind].stat().st_size)))
    result = run(prefix, "bt", "--tasks", "--core", cut)
    cut.unlink()
    assert result.returncode == 1 and "cut short" in result.stderr


@pytest.mark.parametrize(
    "libraries, package, kind",
    [
        (["libbpf.so.1"], "libbpf1", "elf"),
        ([f"libkdumpfile.so.{n}" for n in (10, 11, 12)], "libkdumpfile", "kdump-zlib"),
    ],
)
def test_a_missing_library_is_named_by_its_package(prefix, dumps, tmp_path, libraries, package, kind):
    for library in libraries:
        (tmp_path / library).touch()
    environment = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}
    result = run(prefix, "bt", "--format=json", "--tasks", "--core", dumps[kind], env=environment)
    assert f"install the package {package}" in result.stderr
    assert has_stacks(result) if kind == "elf" else result.returncode == 1


def test_a_machine_that_has_not_booted_has_no_kernel(prefix, guest):
    stub = guest.directory / "unbooted"
    qemu = ["qemu-system-x86_64", "-S", "-nodefaults", "-display", "none", "-nic", "none"]
    with subprocess.Popen([*qemu, "-gdb", f"unix:{stub},server=on,wait=off"]) as machine:
        try:
            await_state(stub.exists)
            result = run(prefix, "bt", "--remote", stub)
        finally:
            machine.kill()
    assert result.returncode == 1 and "no 64-bit Linux kernel" in result.stderr


@contextlib.contextmanager
def relayed(prefix, guest):
    """Gives grapnel's process, and a function that carries so many bytes from the stub to it."""
    path = guest.directory / "relay"
    path.unlink(missing_ok=True)
    with socket.create_server(str(path), family=socket.AF_UNIX) as server, guest.connect("gdb") as stub:
        server.settimeout(TIMEOUT)
        process = subprocess.Popen([prefix / "bin/grapnel", "bt", "--remote", path], stderr=subprocess.PIPE, text=True)
        client, _ = server.accept()

        def carry(left):
            while left > 0:
                source = select.select([client, stub], [], [], TIMEOUT)[0][0]
                with contextlib.suppress(ConnectionError):
                    if data := source.recv(65536):
                        (stub if source is client else client).sendall(data)
                        left -= len(data) * (source is stub)
                        continue
                return

        with client:
            yield process, carry


@pytest.mark.parametrize("request_to_end", [signal.SIGINT, signal.SIGTERM])
def test_the_guest_runs_again_after_a_signal_in_the_middle_of_reading(prefix, guest, request_to_end):
    with relayed(prefix, guest) as (process, carry):
        carry(1 << 20)
        assert not guest.is_running()
        process.send_signal(request_to_end)
        carry(1 << 30)
    assert process.wait(TIMEOUT) in (-request_to_end, 128 + request_to_end)
    assert guest.run("echo alive") == "alive\n"


def test_a_stub_that_drops_in_the_middle_of_reading_is_reported(prefix, guest):
    try:
        with relayed(prefix, guest) as (process, carry):
            carry(1 << 20)
        assert "closed the connection" in process.communicate(timeout=TIMEOUT)[1] and process.returncode == 1
    finally:
        guest.ask("cont")
