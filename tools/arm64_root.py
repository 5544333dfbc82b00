"""Debian's arm64 libraries and programs, for the cross-build and its tests. Needs root.

With no arguments, unpacks them at build/roots/arm64. With a command, runs it where they lie over this machine's own /usr,
and qemu-user runs them. gcc, clang and binutils are then the cross tools, and the rest stays this machine's, so it is
quick. The mounts and the registration of the emulator are private to that command. With ARM64_DEBIAN=13, the
libraries that it runs on are Debian 13's."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

from debian_root import CACHE, make_root

ROOT = CACHE / "arm64"
TOOLS = CACHE / "arm64-tools"
HOST = CACHE / "arm64-host"  # this machine's own /usr, while it is covered
TRIPLE = "aarch64-linux-gnu"
LIBRARIES = """libbpf-dev libc6-dev libcmocka-dev libdebuginfod-dev libdeflate-dev libdw-dev libedit-dev libelf-dev
    libiberty-dev libjansson-dev libkdumpfile-dev liblzma-dev libxxhash-dev libzstd-dev""".split()
FOR_TESTS = """bash coreutils dash libatomic1 libbz2-dev libc6-dbg libeatmydata1 libfaketime libgomp1 libjemalloc2
    libpython3.11 libstdc++6 perl-base python3.11 sqlite3 util-linux xz-utils""".split()
FOR_DEBIAN_13 = "dash libdeflate0 libdw1t64 libjansson4 libjemalloc2 libstdc++6 perl-base".split()
# An ELF header of a program for AArch64, and the bits of it that count. P keeps the program's own argv[0].
MAGIC = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"
BINFMT = Path("/proc/sys/fs/binfmt_misc")
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000


def link(path: Path, target: Path | str) -> None:
    if not path.is_symlink() or os.readlink(path) != str(target):
        path.unlink(missing_ok=True)
        path.symlink_to(target)


def unpack(suite: str, packages: list[str]) -> Path:
    root = make_root(suite, packages, "arm64", "extract")
    # Debian 12's packages have files in /lib and /bin, which an installed system has merged into /usr.
    for old in (root / "bin", root / "lib"):
        if old.is_dir() and not old.is_symlink():
            subprocess.run(["cp", "--archive", "--link", "--remove-destination", old, root / "usr"], check=True)
            shutil.rmtree(old)
            old.symlink_to(Path("usr", old.name))
    for library in (root / "usr/lib" / TRIPLE).glob("*.so"):
        if library.is_symlink() and (target := Path(os.readlink(library))).is_absolute():
            link(library, Path("../../..", *target.parts[1:]))
    return root


def write_tools() -> None:
    directory = TOOLS / "bin"
    directory.mkdir(parents=True, exist_ok=True)
    for name in "gcc g++ addr2line ar nm objcopy objdump readelf strip".split():
        link(directory / name, f"{TRIPLE}-{name}")
    for name, target in (("cc", "gcc"), ("c++", "g++")):
        link(directory / name, target)
    for name in ("ld.lld", "ld.mold"):
        link(directory / f"{TRIPLE}-{name}", name)
    for name in ("clang", "clang++", "clang-19", "clang++-19"):
        real = Path("/usr/bin", name).resolve().with_name("clang++" if "++" in name else "clang")
        (directory / name).write_text(f'#!{HOST}/bin/dash\nexec {real} --target={TRIPLE} "$@"\n')
        (directory / name).chmod(0o755)


def unshare(flags: int) -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(flags) != 0:
        sys.exit(f"arm64_root: cannot make a namespace: {os.strerror(ctypes.get_errno())}\nrun this as root")


def mount(*arguments: str | Path) -> bool:
    return subprocess.run([HOST / "bin/mount", *arguments], stderr=subprocess.DEVNULL).returncode == 0


def cover_usr(root: Path) -> None:
    HOST.mkdir(exist_ok=True)
    unshare(CLONE_NEWNS)
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "--bind", "/usr", HOST], check=True)
    if not mount("-t", "overlay", "overlay", "-o", f"lowerdir={TOOLS}:{root}/usr:{HOST}", "/usr"):
        sys.exit("arm64_root: cannot mount an overlay on /usr\nthe kernel needs overlayfs")


def register_emulator() -> None:
    """In a user namespace with the same users, whose binfmt_misc is its own since Linux 6.7."""
    ready, tell = os.pipe()
    if (mapper := os.fork()) == 0:
        os.close(tell)
        os.read(ready, 1)
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{os.getppid()}/{name}").write_text("0 0 65536")
        os._exit(0)
    unshare(CLONE_NEWUSER | CLONE_NEWNS)
    os.close(tell)
    os.waitpid(mapper, 0)
    if mount("-t", "binfmt_misc", "none", BINFMT):
        (BINFMT / "register").write_text(f":arm64:M::{MAGIC}:{MASK}:/usr/bin/qemu-aarch64-static:FP")
    elif not (BINFMT / "qemu-aarch64").exists():
        sys.exit("arm64_root: this kernel cannot run AArch64 programs\ninstall binfmt-support, or use Linux 6.7")


def main(command: list[str]) -> None:
    link(ROOT, unpack("bookworm", LIBRARIES + FOR_TESTS).name)
    if not command:
        return
    write_tools()
    if command[0] == "python3":
        command[0] = str(HOST / "bin" / Path(sys.executable).resolve().name)
    cover_usr(unpack("trixie", FOR_DEBIAN_13) if os.environ.get("ARM64_DEBIAN") == "13" else ROOT)
    register_emulator()
    # Every extension, with a cheaper cipher for signing pointers.
    settings = {"GRAPNEL_EMULATED_CPU": "aarch64", "QEMU_CPU": "max,pauth-impdef=on"}
    os.execvpe(command[0], command, {**settings, **os.environ, "PATH": "/usr/bin:/usr/sbin"})


if __name__ == "__main__":
    main(sys.argv[1:])
