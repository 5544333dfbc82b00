"""Boots Debian for arm64 under QEMU, for the tests that need a real kernel. Needs root, but not KVM."""

import compileall

import shutil
import subprocess
import time
from pathlib import Path

from debian_root import make_root
from qemu_machine import PROMPT, SERVE_CONSOLE, Machine

VIRTIOFSD = "/usr/lib/qemu/virtiofsd"
TOOLS = ("qemu-system-aarch64", VIRTIOFSD, "mke2fs", "mmdebstrap", "aarch64-linux-gnu-gcc")
PACKAGES = """
    linux-image-cloud-arm64 kmod mount iproute2 bash coreutils dash findutils grep sed libc-bin procps util-linux base-passwd
    libdeflate-dev libdw-dev libedit2 libjansson-dev liblzma-dev libzstd-dev ncurses-base pkgconf zstd
    python3-pytest binutils elfutils gdb gdbserver strace libasan8 libatomic1 libgomp1 libjemalloc2 perl-base xz-utils libc6-dbg memcached redis-server
""".split()
MODULES = "virtio virtio_ring virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci fuse virtiofs".split()
# Under emulation a compiler takes many seconds, so the guest has the host run these, on the folder that they share.
HOST_COMMANDS = {
    "gcc": ["aarch64-linux-gnu-gcc", "-Wl,--allow-shlib-undefined"],  # it lacks what grapnel's libraries need
    "g++": ["aarch64-linux-gnu-g++"],
    "clang": ["clang", "--target=aarch64-linux-gnu"],
    "clang++": ["clang++", "--target=aarch64-linux-gnu"],
    "cmake": ["cmake"],
}
REQUEST = "@run-on-host@"
ASK_HOST = f"""#!/bin/sh
request=$(mktemp -d)
printf '%s\\0' "${{0##*/}}" "$PWD" "$@" >$request/command
echo {REQUEST} $request >/dev/console
until [ -s $request/status ]; do sleep 0.05; done
cat $request/output >&2
exit $(cat $request/status)
"""
INIT = f"""#!/bin/sh
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm; mount -t devpts pts /dev/pts
ln -s /proc/self/fd /dev/fd; ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
ip link set lo up
for module in /modules/*; do insmod $module; done
{SERVE_CONSOLE}
"""
PATIENCE = 600


def write_script(path: Path, text: str) -> None:
    path.write_text(text)
    path.chmod(0o755)


def make_disk(root: Path) -> Path:
    """Cached. The root is only unpacked, so this does what its packages' scripts would have."""
    disk = root.with_suffix(".ext4")
    if not disk.exists():
        for library in root.glob("usr/lib/python3*"):
            compileall.compile_dir(library, quiet=2, ddir=f"/{library.relative_to(root)}")
        for name in "passwd", "group":
            shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
        for name in "proc", "sys", "root", "run", "modules":
            (root / name).mkdir(exist_ok=True)
        for number, name in enumerate(MODULES):
            shutil.copy(next(root.glob(f"lib/modules/**/{name}.ko")), root / f"modules/{number}.ko")
        write_script(root / "init", INIT)
        subprocess.run(
            ["mke2fs", "-qF", "-t", "ext4", "-d", root, f"{disk}.new", "3G"], check=True, capture_output=True
        )
        Path(f"{disk}.new").rename(disk)
    return disk


class Arm64Guest(Machine):
    """Has BTI, pointer authentication and SVE. It sees `shared` at the same path, and its TMPDIR is in there."""

    def __init__(self, directory: Path) -> None:
        root = make_root("bookworm", PACKAGES, "arm64", "extract")
        (kernel,) = root.glob("boot/vmlinuz-*")
        disk = make_disk(root)
        self.shared = directory / "shared"
        for name in "bin", "tmp":
            (self.shared / name).mkdir(parents=True)
        (self.shared / "tmp").chmod(0o1777)
        for name in HOST_COMMANDS:
            write_script(self.shared / "bin" / name, ASK_HOST)

        self.files = subprocess.Popen(
            [VIRTIOFSD, f"--socket-path={directory}/files", "-o", f"source={self.shared},log_level=err"]
        )
        while not (directory / "files").exists() and self.files.poll() is None:
            time.sleep(0.01)
        parameters = "console=ttyAMA0 loglevel=0 panic=-1 nowatchdog cryptomgr.notests root=/dev/nvme0n1 rootwait rw"
        super().__init__(
            ["qemu-system-aarch64", "-machine", "virt,memory-backend=memory", "-cpu", "max,pauth-impdef=on", "-m", "2G"]
            + ["-object", "memory-backend-memfd,id=memory,size=2G,share=on"]
            + [
                "-drive",
                f"file={disk},format=raw,snapshot=on,if=none,id=disk",
                "-device",
                "nvme,drive=disk,serial=disk",
            ]
            + [
                "-chardev",
                f"socket,id=files,path={directory}/files",
                "-device",
                "vhost-user-fs-pci,chardev=files,tag=host",
            ]
            + ["-kernel", str(kernel), "-append", f"{parameters} init=/init"],
            directory,
            PATIENCE,
        )
        try:
            self.read_until(PROMPT)
            self.run(f"export PATH={self.shared}/bin:$PATH TMPDIR={self.shared}/tmp")
            if problem := self.run(f"mkdir -p {self.shared} && mount -t virtiofs host {self.shared}"):
                raise RuntimeError(problem)
        except BaseException:
            self.close()
            raise

    def read_line(self) -> bytes:
        line = super().read_line()
        before, is_request, path = line.partition(REQUEST.encode())
        if not is_request:
            return line
        self.serve(Path(path.decode().strip()))
        return before or self.read_line()

    def serve(self, request: Path) -> None:
        name, directory, *arguments = (request / "command").read_text().split("\0")[:-1]
        with (request / "output").open("w") as output:
            status = subprocess.call([*HOST_COMMANDS[name], *arguments], cwd=directory, stdout=output, stderr=output)
        (request / "new").write_text(str(status))
        (request / "new").rename(request / "status")

    def close(self) -> None:
        super().close()
        self.files.kill()
        self.files.wait()
