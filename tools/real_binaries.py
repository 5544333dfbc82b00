"""Large binaries that others wrote, and random addresses in them, for the tests and the benchmark of naming."""

import random
import re
import subprocess
from pathlib import Path

NAMES = ["python3.11d", "libc", "libstdc++", "gold", "rust"]
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
# Nearly all of the result is Rust's own test runner and standard library.
RUST_TEST = "#[test] fn sorts() { let mut v = vec![2, 1]; v.sort(); assert_eq!(v, [1, 2]); }"


def readelf(option: str, path: Path) -> str:
    return subprocess.run(["readelf", "-W", option, path], capture_output=True, text=True).stdout


def build_id(path: Path) -> str:
    return "".join(re.findall(r"Build ID: (\w+)", readelf("-n", path)))


def debug_file(path: Path) -> Path:
    digits = build_id(path)
    return Path(f"/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug")


def binary(name: str, scratch: Path) -> Path:
    """It does not exist if its package is not installed."""
    if name == "rust":
        command = ["/usr/bin/rustc", "--test", "-g", "-O", "-Clink-dead-code", "-o", str(scratch / name), "-"]
        subprocess.run(command, input=RUST_TEST, text=True, check=True)
        return scratch / name
    if name == "libc":
        return debug_file(LIBRARIES / "libc.so.6")
    if name == "gold":
        return debug_file(Path("/usr/bin/ld.gold"))
    return {"python3.11d": Path("/usr/bin/python3.11d"), "libstdc++": LIBRARIES / "debug/libstdc++.so.6"}[name]


def code_range(path: Path) -> range:
    ((start, size),) = re.findall(r" \.text +\w+ +(\w+) \w+ (\w+)", readelf("-S", path))
    return range(int(start, 16), int(start, 16) + int(size, 16))


def random_addresses(path: Path, count: int, seed: int = 1) -> list[int]:
    return random.Random(seed).choices(code_range(path), k=count)
