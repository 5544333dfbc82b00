"""The installed unwinder, at every instruction of real code and under a profiling timer."""

import os
import signal
import subprocess

import pytest
from harness import BRANCH_PROTECTION, CPU, LIBRARY, PROGRAMS, TIMEOUT, library_flags, need, need_cpu, output_of

BUILDS = [
    ("gcc", "-O2"),
    ("gcc", "-O0"),
    ("gcc", "-O2", "-fuse-ld=mold", BRANCH_PROTECTION, "-fstack-clash-protection"),
    ("clang", "-O2", "-fuse-ld=lld"),
]


@pytest.fixture(scope="module")
def linking(prefix):
    return library_flags(prefix, "--cflags", "--libs", packages=["grapnel"])


@pytest.fixture(scope="module")
def plugins(compiled):
    """Pairs that load at one address and differ only in their rules: with build ids, without, and with no CFI."""
    return [
        compiled("../unit/unwind_plugin.c", *LIBRARY, f"-DFRAME_SIZE={size}", option)
        for option in ("-Wl,--build-id", "-Wl,--build-id=none", "-fno-asynchronous-unwind-tables")
        for size in (256, 400)
    ]


@pytest.mark.parametrize("build", BUILDS, ids=" ".join)
@pytest.mark.parametrize(
    "scenario", ["libc", "frames", "signals", "libraries", "generated_code", "hooked", "coroutines"]
)
def test_stack_is_right_at_every_instruction(compiled, linking, plugins, build, scenario):
    need_cpu("x86_64")  # on AArch64 a program cannot step itself: see unit/unwind_breakpoints.c
    need("ld.lld", "ld.mold")
    program = compiled("single_step.c", *build[1:], "-Wl,-z,lazy", *linking, compiler=build[0])
    steps, wrong, as_libgcc = map(int, output_of(program, scenario, *plugins).split())
    assert steps > 100 and wrong == 0
    assert as_libgcc > 100 or scenario == "coroutines"  # libgcc faults in the middle of a switch


def sample(compiled, linking, *command, share_complete=1):
    sampler = compiled("sampled.c", *LIBRARY, *linking)
    # On AArch64 the rules of glibc's lazy resolver leave out what the PLT pushed, and libgcc follows them astray.
    binding = {"LD_BIND_NOW": "1"} if CPU == "aarch64" else {}
    run = subprocess.run(
        command,
        env={**os.environ, **binding, "LD_PRELOAD": sampler},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        timeout=TIMEOUT,
        check=True,
    )
    samples, wrong, complete = map(int, run.stderr.splitlines()[-1].split())
    print(f"{samples} samples, {wrong} wrong, {complete} complete")
    assert samples > 50 and wrong == 0 and complete >= share_complete * samples, run.stderr


def test_samples_of_busy_threads_are_libgccs(compiled, linking, plugins):
    sample(compiled, linking, "/usr/bin/python3", PROGRAMS / "busy.py", "2", *plugins)


def test_samples_lead_through_a_jit(compiled, linking):
    need_cpu("x86_64")
    need("node")
    script = """const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
    while (process.cpuUsage().user < 1e6) [...Array(99).keys()].sort((a, b) => fib(a % 15) - fib(b % 15));"""
    sample(compiled, linking, "node", "-e", script, share_complete=0.9)


@pytest.mark.slow
def test_samples_of_a_whole_minute_are_libgccs(compiled, linking, plugins):
    sample(compiled, linking, "/usr/bin/python3", PROGRAMS / "busy.py", "60", *plugins)


@pytest.mark.parametrize(
    "arguments, callers, end",
    [
        ([], ["descend", "main"], "the stack is complete"),
        (["overflow"], ["descend"] * 15, "there is no room for more frames"),
    ],
)
def test_crash_handler_example(compiled, linking, arguments, callers, end):
    program = compiled("../../examples/crash_handler.c", "-O0", "-no-pie", *linking)
    run = subprocess.run([program, *arguments], stderr=subprocess.PIPE, text=True)
    *frames, reason = [line for line in run.stderr.splitlines() if not line.startswith("qemu: ")]
    addresses = [frame.rpartition("[")[2].rstrip("]") for frame in frames[1:]]
    names = output_of("addr2line", "-f", "-e", program, *addresses).splitlines()[::2]
    assert (run.returncode, names[: len(callers)], reason) == (-signal.SIGSEGV, callers, end)


def test_static_program_notices_another_library_at_the_same_address(prefix, compiled, plugins):
    static = [
        flag
        for flag in library_flags(prefix, "--static", "--cflags", "--libs", packages=["grapnel"])
        if "rpath" not in flag
    ]
    # walk, call_back, main, two of libc's and _start
    expected = "6 the stack is complete\n" * 4
    assert output_of(compiled("walk_ends.c", "-static", *static), *plugins[:4]) == expected


def test_wrong_guess_in_code_without_rules_is_not_blamed_on_the_stack(compiled, linking):
    assert output_of(compiled("walk_ends.c", *linking)) == "2 the code has no unwind table and no frame pointer\n" * 2
