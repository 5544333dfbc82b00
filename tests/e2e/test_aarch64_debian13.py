"""The cross-built grapnel on Debian 13's arm64 libraries, which are guarded by BTI and sign their return addresses."""

import os
import subprocess

import pytest
from harness import PROGRAMS, need, need_cpu, need_root

PROJECT = PROGRAMS.parent.parent
FILES = [f"tests/e2e/test_{name}.py" for name in ("hooks", "lifetimes", "preload_hazards", "trace", "trace_hazards")]
CHOSEN = "gcc-O2 or lazy or perl or unharmed or backtraces or moved_instructions or exceptions"


@pytest.mark.slow
def test_hooks_threads_and_traces_on_a_guarded_libc():
    need_cpu("x86_64"), need_root(), need("mmdebstrap", "qemu-aarch64-static")
    in_root = ["/usr/bin/python3", "-B", "tools/arm64_root.py"]
    for command in in_root, ["cmake", "--preset", "aarch64"], ["cmake", "--build", "build/aarch64"]:
        subprocess.run(command, cwd=PROJECT, check=True, stdout=subprocess.DEVNULL)
    tests = ["python3", "-B", "-m", "pytest", "--build=build/aarch64", *FILES, "-k", CHOSEN]
    run = subprocess.run([*in_root, *tests], cwd=PROJECT, env={**os.environ, "ARM64_DEBIAN": "13"})
    assert run.returncode == 0
