"""Fetches Debian's kernels and boots them under QEMU, for the tests and the benchmark. Needs neither root nor KVM."""

import contextlib
import json
import lzma
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from debian_root import apt_for

from qemu_machine import PROMPT, SERVE_CONSOLE, Machine

CACHE = Path(__file__).resolve().parent.parent / "build/kernels"
# Each depends on the current package of its series, whose name changes with every update.
SERIES = {"6.1": "linux-image-cloud-amd64", "6.12": "linux-image-6.12-cloud-amd64"}
# Debian 12 has 6.12 only among its security updates, which a new root's sources lack.
SUITE_WITH = {"6.1": "bookworm", "6.12": "trixie"}
TOOLS = ("qemu-system-x86_64", "busybox", "apt-get", "dpkg-deb")
# pktgen's threads sleep in its own code, and qemu_fw_cfg gives VMCOREINFO to QEMU's dumps.
MODULES = ("pktgen", "qemu_fw_cfg")
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs devtmpfs /dev
for module in /*.ko; do insmod $module; done
{SERVE_CONSOLE}
"""


def current_package(metapackage: str, apt_options: list[str]) -> str:
    """Empty if apt does not know it."""
    depends = subprocess.run(["apt-cache", *apt_options, "depends", metapackage], text=True, capture_output=True)
    return "".join(re.findall(r"Depends: (linux-image-\S+)", depends.stdout))


def unpack(apt_options: list[str], package: str, directory: Path, *members: str) -> None:
    """`directory` appears whole or not at all."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        download = ["apt-get", "download", "-qq", "-o", "APT::Sandbox::User=", *apt_options, package]
        subprocess.run(download, cwd=scratch, check=True)
        files = Path(scratch, "files")
        files.mkdir()
        with subprocess.Popen(
            ["dpkg-deb", "--fsys-tarfile", *Path(scratch).glob("*.deb")], stdout=subprocess.PIPE
        ) as deb:
            flatten = ["--wildcards", "--transform", "s,.*/,,"]
            subprocess.run(["tar", "x", "-C", files, *flatten, *members], stdin=deb.stdout, check=True)
        files.rename(directory)


class Kernel:
    def __init__(self, series: str) -> None:
        self.apt: list[str] = []
        self.package = current_package(SERIES[series], self.apt)
        if not self.package:
            self.apt = apt_for(SUITE_WITH[series])
            self.package = current_package("linux-image-cloud-amd64", self.apt)
        self.release = self.package.removeprefix("linux-image-")
        self.directory = CACHE / self.release
        self.image = self.directory / f"vmlinuz-{self.release}"
        if not self.directory.exists():
            unpack(self.apt, self.package, self.directory, "./boot/vmlinuz-*", *(f"*/{name}.ko*" for name in MODULES))

    def vmlinux(self) -> Path:
        """From the debug package, which is hundreds of megabytes."""
        directory = CACHE / f"{self.release}-dbg"
        if not directory.exists():
            unpack(self.apt, f"{self.package}-dbg", directory, "./usr/lib/debug/boot/vmlinux-*")
        return directory / f"vmlinux-{self.release}"

    def write_initramfs(self, path: Path, programs: Sequence[Path]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch)
            (root / "bin").mkdir()
            for program in (Path(shutil.which("busybox") or "busybox"), *programs):
                shutil.copy(program, root / "bin")
            (root / "init").write_text(INIT)
            (root / "init").chmod(0o755)
            for module in self.directory.glob("*.ko*"):
                data = module.read_bytes()
                (root / module.name.removesuffix(".xz")).write_bytes(
                    lzma.decompress(data) if module.suffix == ".xz" else data
                )
            names = "".join(f"{file.relative_to(root)}\n" for file in sorted(root.rglob("*")))
            cpio = ["busybox", "cpio", "-o", "-H", "newc"]
            path.write_bytes(
                subprocess.run(cpio, input=names.encode(), cwd=root, check=True, capture_output=True).stdout
            )


class Guest(Machine):
    """Two CPUs with KASLR on, reached only through Unix sockets in `directory`. `stub` is the gdb stub's.
    `qemu` overrides options of QEMU's, and `programs`, which are static, are put in /bin."""

    def __init__(
        self,
        kernel: Kernel,
        directory: Path,
        parameters: str = "",
        qemu: Sequence[str] = (),
        programs: Sequence[Path] = (),
    ) -> None:
        self.kernel, self.stub = kernel, directory / "gdb"
        kernel.write_initramfs(directory / "initramfs", programs)
        super().__init__(
            ["qemu-system-x86_64", "-m", "256", "-device", "vmcoreinfo"]
            + ["-kernel", str(kernel.image), "-initrd", str(directory / "initramfs")]
            + ["-append", f"console=ttyS0 loglevel=0 no_timer_check nowatchdog cryptomgr.notests {parameters}"]
            + ["-qmp", f"unix:{directory}/qmp,server=on,wait=off", "-gdb", f"unix:{self.stub},server=on,wait=off"]
            + list(qemu),
            directory,
        )
        try:
            self.monitor = self.connect("qmp").makefile("rwb")
            self.ask("qmp_capabilities")
            self.read_until(PROMPT)
        except BaseException:
            self.close()
            raise

    def ask(self, command: str, **arguments: object) -> Any:
        self.monitor.write(json.dumps({"execute": command, "arguments": arguments}).encode())
        self.monitor.flush()
        while "return" not in (reply := json.loads(self.monitor.readline())):
            if "error" in reply:
                raise RuntimeError(reply["error"]["desc"])
        return reply["return"]

    def is_running(self) -> bool:
        return bool(self.ask("query-status")["running"])

    def dump(self, path: Path, kind: str = "elf") -> Path:
        path.unlink(missing_ok=True)
        self.ask("dump-guest-memory", paging=False, protocol=f"file:{path}", format=kind)
        path.chmod(0o600)
        return path

    def address_of(self, symbol: str) -> int:
        return int(self.run(f"grep -m1 ' {symbol}$' /proc/kallsyms").split()[0], 16)


def crash(kernel: Kernel, loader: Path, vmcore: Path) -> str:
    """Panics CPU 2 of a guest whose CPU 1 is offline, and saves /proc/vmcore from the kernel that takes over. Gives
    what the guest printed. `loader` is built from guest_kexec.c."""
    with vmcore.open("wb") as disk:
        disk.truncate(512 << 20)
    qemu = ["-m", "512", "-smp", "3", "-drive", f"file={vmcore},format=raw,if=none,id=disk"]
    qemu += ["-device", "nvme,drive=disk,serial=disk"]
    parameters = "console=ttyS0 loglevel=0 nr_cpus=1 reset_devices no_timer_check"
    with tempfile.TemporaryDirectory() as directory:
        guest = Guest(kernel, Path(directory), "crashkernel=192M loglevel=1", qemu, [loader, kernel.image])
        with contextlib.closing(guest):
            guest.run("echo 0 >/sys/devices/system/cpu/cpu1/online; find init bin | cpio -o -H newc >/initramfs")
            if problem := guest.run(f"{loader.name} /bin/{kernel.image.name} /initramfs '{parameters}'"):
                raise RuntimeError(problem)
            printed = guest.run("taskset 4 sh -c 'echo c >/proc/sysrq-trigger'")
            guest.run("until [ -b /dev/nvme0n1 ]; do sleep 0.1; done")
            if problem := guest.run("dd if=/proc/vmcore of=/dev/nvme0n1 bs=1M conv=fsync status=none"):
                raise RuntimeError(problem)
    return printed


def compress(vmcore: Path, series: str, method: str) -> Path:
    """`method` is makedumpfile's option. Debian 12's misreads 6.12's page flags, and would drop pages that are in use."""
    path = vmcore.with_name(f"compressed{method}")
    level = "31" if series == "6.1" else "1"
    subprocess.run(["makedumpfile", method, "-d", level, vmcore, path], check=True, capture_output=True)
    return path
