"""What `grapnel trace` could do harm to, or count wrongly. Expected values are those that the programs are written for."""

import os
import re
import resource
import shutil
import signal
import subprocess

import pytest
from harness import CPU, TIMEOUT, await_state, need, need_cpu, need_real_kernel, need_root, output_of
from tracing import Tracer, choosing


@pytest.fixture
def tracer(prefix, tmp_path):
    return Tracer(prefix, tmp_path)


@pytest.fixture
def program(compiled):
    return compiled("trace_hazards.c")


def build(directory, *flags, **sources):
    for name, text in sources.items():
        (directory / f"{name}.c").write_text(text)
    output_of("gcc", *(f"{name}.c" for name in sources), "-o", "app", *flags, cwd=directory)


@pytest.mark.parametrize("linking", [(), ("-no-pie", "-fno-pie"), ("-fuse-ld=lld",)], ids=["pie", "fixed", "lld"])
@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("gcc", "-Os"), ("clang", "-O2")])
def test_no_patch_covers_an_indirect_jumps_target(tracer, compiled, compiler, level, linking):
    program = compiled("trace_hazards.c", level, *linking, compiler=compiler)
    assert tracer.trace(program, "indirect_jumps").stdout == "3 3 3\n"
    calls, skipped = tracer.calls(), [each["function"] for each in tracer.json()["skipped"]]
    for name in "computed_goto", "goto_by_difference", "switch_in_loop":
        assert calls[name] + skipped.count(name) == 1


def test_library_function_keeps_its_address(tracer, compiled):
    compiler = "clang" if CPU == "x86_64" else "gcc"  # the one that loads the address once
    assert tracer.trace(compiled("trace_hazards.c", "-fno-plt", compiler=compiler), "kept_address").stdout == "1\n"
    assert tracer.calls()["getppid"] == 7 and "free" in [each["function"] for each in tracer.json()["skipped"]]


def test_faults_in_moved_instructions_unwind(tracer, compiled):
    program = compiled("trace_faults.cpp", "-fnon-call-exceptions", compiler="g++")
    plain = output_of(program)
    assert plain.endswith("\n35\n") and tracer.trace(program).stdout == plain
    calls = tracer.calls()
    assert [calls[name] for name in ("first_instruction", "after_a_branch", "in_a_call", "catches_its_own")] == [1] * 4


def test_profiler_sees_whole_stacks_at_any_instruction(tracer, program):
    need_cpu("x86_64")  # on AArch64 a PLT has no rules: see test_aarch64.py
    # The handler, the signal's return, sampled and main; and three that start the program.
    assert int(tracer.trace(program, "sampled").stdout) >= 7


@pytest.mark.parametrize("options", [(), ("-f", "*!*")], ids=["default", "all"])
def test_both_backtraces_are_the_programs_own(tracer, prefix, tmp_path, options):
    source = """#include <grapnel/unwind.h>
        #include <execinfo.h>
        #include <stdio.h>
        void *ours[64], *libcs[64];
        void inner(void) {
            int count = grapnel_backtrace(ours, 64), same = 1;
            printf("%d %d", count, backtrace(libcs, 64));
            for (int i = 1; i < count; i++) same &= ours[i] == libcs[i];
            printf(" %d", same);
        }
        void outer(void) { inner(); }
        int main(void) { outer(); }"""
    (library,) = prefix.rglob("libgrapnel.so")
    build(tmp_path, f"-I{prefix}/include", library, f"-Wl,-rpath,{library.parent}", main=source)
    assert tracer.trace("./app", options=options).stdout == "6 6 1"


def test_node_collects_its_garbage(tracer):
    need_cpu("x86_64")
    if not shutil.which("node"):
        pytest.skip("the next test stands in for node")
    script = 'let a = []; for (let i = 0; i < 3e5; i++) a.push({s: "x" + i}) > 5e4 && (a = []); console.log("ok")'
    done = tracer.trace("node", "--no-short-builtin-calls", "-e", script, options=("--last", "1M"))
    assert done.stdout == "ok\n"


def test_code_that_v8_generated_keeps_its_return_addresses(tracer, tmp_path):
    call = (
        "push %rax; call callee; back: pop %rcx"
        if CPU == "x86_64"
        else "str x30, [sp, -16]!; bl callee; back: ldr x30, [sp], 16"
    )
    source = r"""__asm__(".text; .globl Builtins_Call; Builtins_Call: CALL; ret;"
                ".fill 1 << 20, 1, 0xcc; .size Builtins_Call, . - Builtins_Call");
        __attribute__((visibility("hidden"))) extern char back[];
        int Builtins_Call(void);
        int callee(void) { return __builtin_return_address(0) != back; }
        int main(void) { return Builtins_Call(); }"""
    build(tmp_path, main=source.replace("CALL", call))
    tracer.trace("./app")
    assert {name: each["untimed"] for name, each in tracer.functions().items()} == {"main": 0, "callee": 1}


@pytest.mark.parametrize("is_privileged", [True, False])
def test_mlockall_locks_only_the_programs_memory(tracer, program, is_privileged):
    need_real_kernel()
    need_root(), need("setpriv")
    limit = 8 << 20
    drop = () if is_privileged else ("setpriv", "--bounding-set=-ipc_lock")
    done = tracer.trace(
        *drop, program, "lock_memory", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (limit, limit))
    )
    result, is_resident, locked, resident = map(int, done.stdout.split())
    assert (result, is_resident) == (0, 1) and 1 << 10 < locked < 8 << 10 and resident < 16 << 10


def test_breakpoint_among_the_first_instructions(tracer, compiled):
    need_real_kernel()
    need("gdb")
    commands = [word for command in ("break leaf", "run", "delete", "continue") for word in ("-ex", command)]
    program = compiled("trace_hazards.c", "-O0")
    done = tracer.trace("gdb", "-nx", "-batch", *commands, "--args", program, "shared_stack", options=choosing("leaf"))
    assert "Breakpoint 1, leaf" in done.stdout and "exited normally" in done.stdout


def test_handlers_that_fill_the_ring_lose_nothing(tracer, program):
    leaves, inners = map(int, tracer.trace(program, "long_handlers").stdout.split())
    calls = tracer.calls()
    assert (calls["leaf"], calls["inner"], calls["long_handler"], tracer.json()["dropped"]) == (leaves, inners, 300, 0)
    assert "leaf;leaf" not in tracer.report("--format", "folded")


def test_handlers_that_never_return_lose_nothing(tracer, program):
    tracer.trace(program, "leaving_handlers")
    assert (tracer.calls()["inner"], tracer.json()["dropped"]) == (5_000_000, 0)


def test_call_that_a_handler_jumps_out_of_is_unwound(tracer, program):
    tracer.trace(program, "fault_on_signal_stack")
    assert re.search(r"\bfault \(unwound\)", tracer.report("--format", "tree"))


def test_child_of_vfork_has_its_own_calls(tracer, program):
    tracer.trace(program, "borrow_thread")
    parent, *children = [
        tracer.calls("--thread", thread["tid"])
        for thread in tracer.json()["threads"]
        if thread["executable"] == str(program)
    ]
    assert (parent["vfork"], parent["leaf"], parent["inner"]) == (3, 3, 0)
    assert children == [{"inner": 1, "execl": 1}] * 3 and tracer.functions()["execl"]["unfinished"] == 3


def test_coroutines_that_share_a_stack(tracer, program):
    tracer.trace(program, "shared_stack", options=choosing("first", "second", "yield", "leaf", "inner"))
    expected = {"first": 1, "second": 1, "first yield": 3, "second yield": 3, "first leaf": 3, "second inner": 3}
    assert tracer.paths() == expected


def test_clones_count_with_their_own_function(tracer, tmp_path):
    helper = "volatile int {0}; static __attribute__((noinline)) int helper(int *p, int unused) {{ return {0} += *p; }}"
    caller = "int {}(int x) {{ return helper(&x, 0) + 1; }}"
    main = "int a(int), b(int); int main(int n) { a(n); b(n); b(n); }"
    build(tmp_path, "-O2", a=helper.format("s") + caller.format("a"), b=helper.format("t") + caller.format("b"), m=main)
    assert output_of("nm", tmp_path / "app").count("helper.") == 2
    said = tracer.trace("./app").stderr
    assert sorted(each["calls"] for each in tracer.json()["functions"] if each["function"] == "helper") == [1, 2]
    assert len(set(re.findall(r"helper  \(at (\w+)\)", said))) == 2


def test_flight_recorder_outlives_a_kill_of_the_whole_job(tracer, compiled):
    with tracer.start(compiled("traced.c"), "paced", 1_000_000, options=("--last", "64K")) as process:
        assert process.stdout.readline() == "ready\n"
        report = [tracer.path, "report", tracer.file]
        await_state(lambda: "last_words" in subprocess.run(report, text=True, capture_output=True).stdout)
        pid = int(output_of("pgrep", "-P", str(process.pid), "traced"))
        process.kill()
        os.kill(pid, signal.SIGKILL)
        process.wait(TIMEOUT)
    paths = tracer.paths()
    assert 10_000 < paths["main paced leaf"] < 64 << 10 and paths["main paced last_words"] == 1
    assert tracer.file.stat().st_size < 70 << 10 and "corrupt" not in tracer.run("report").stderr


def test_stack_with_no_limit_leaves_room_for_stubs(tracer, program):
    tracer.trace(program, "shared_stack", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (-1, -1)))
    assert tracer.calls()["yield"] == 6
