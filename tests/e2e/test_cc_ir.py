"""IR rules. What each test expects can be read off its program's source."""

import json
import os
import re
import shutil

import pytest
from compiling import SOURCES, compiler, for_cpu, rule_options
from harness import PROGRAMS, marked_line, need

LEVELS = pytest.mark.parametrize("level", ["-O0", "-O2"])
FIRST = "before call *test* => __inserted_func(42)"


def line(mark):
    return marked_line("cc/calls.c", mark)


@LEVELS
def test_call_rules_see_the_calls_that_the_source_wrote(compiler, level):
    rules = ["before call * in main => text($function, $callee)"]
    called = [*["run_test"] * 3, "test_inlined", "(indirect)", "halve", "set_cell", "memcpy", "after_pair"]
    assert compiler.printed(rules, "calls.c", level) == [f"main {name}" for name in called]


@LEVELS
def test_each_argument_has_its_value(compiler, level):
    rules = [
        "before call run_test => number($file, $line)",
        'after call run_test => number("gave", $result)',
        'entry in test_inlined => number("got", $arg0)',
        "exit in re:^(sign|test_inlined)$ => number($function, $result)",
        'entry in halve => small("small", $arg1)',
        'exit in halve => real("real", $result)',
        "before inst store in set_cell => pointee($address)",
        'after inst store in set_cell => number("stored", $arg0)',
        'exit in main => printf("%s\\t%d \\"#\\"\\n", $function, -0x10)',
    ]
    loop = [text for i in (1, 2, 3) for text in (f"{SOURCES / 'calls.c'} {line('loop')}", f"gave {i}")]
    rest = [
        "got 10",
        "test_inlined 20",
        "sign -1",
        "small -3",
        "real 2.5",
        "holds 5",
        "stored 7",
        "holds 7",
        "stored 9",
    ]
    assert compiler.printed(rules, "calls.c", level) == [*loop, *rest, 'main\t-16 "#"']


@pytest.mark.parametrize("cpu", ["aarch64", "riscv64"])
def test_cross_builds_pass_narrow_and_negative_values(compiler, cpu):
    rules = ['entry in halve => small("small", $arg1)', 'exit in sign => number("sign", $result)', FIRST]
    compiler.build(rule_options(*rules), "calls.c", "-O2", *for_cpu(cpu))
    assert compiler.run(cpu).stdout.splitlines() == [*["inserted 42"] * 4, "sign -1", "small -3"]


def test_late_rules_see_what_the_optimiser_left(compiler):
    rules = [FIRST, "entry => text($function, $function)"]
    printed = compiler.printed(rules, "calls.c", "-O2", options=["--late"])
    assert printed == ["main main", "hand_over hand_over"]


@LEVELS
def test_exit_runs_for_returns_and_exceptions_after_the_destructors(compiler, level):
    printed = compiler.printed(["exit in shop::[fbgp]* => number($function, $result)"], "throws.cpp", level)
    assert printed == [
        text
        for result in (5, 0)
        for text in (f"shop::fail {result}", f"shop::bare {result}", "unwound")
        + (f"shop::guarded {result}", f"shop::picky {result}")
    ]


@LEVELS
def test_invokes_are_calls(compiler, level):
    rules = [
        "before call shop::bare => number($callee, $arg0)",
        'after call _ZN4shop4bareEi => number("gave", $result)',
    ]
    assert compiler.printed(rules, "throws.cpp", level) == [
        "shop::bare 0",
        "gave 5",
        "unwound",
        "shop::bare 3",
        "unwound",
    ]


def test_list_gives_each_site_and_each_count(compiler):
    rules = ['before call *test* => number("site", $site)', "entry in absent => __inserted_func(1)"]
    listed = compiler.build(["--list", *rule_options(*rules, "after call sign => __inserted_func(2)")], "calls.c")
    loop, inlined = re.findall(r", site (\d+)", listed)
    assert f"calls.c:{line('loop')}: in main: before call run_test => number, site {loop}\n" in listed
    assert re.findall(r"(\d+) inserted, (\d+) skipped", listed) == [("2", "0"), ("0", "0"), ("0", "1")]
    assert loop != inlined and compiler.run().stdout.splitlines() == [*[f"site {loop}"] * 3, f"site {inlined}"]


def test_lines_need_no_debug_info_and_add_none(compiler):
    compiler.build(rule_options('before inst store in set_cell => number("at", $line)'), "calls.c")
    assert compiler.run().stdout.splitlines() == [f"at {line('store')}", f"at {line('store') + 1}"]
    assert ".debug_" not in compiler.call("readelf", "-S", "app").stdout


def test_an_inserted_call_has_the_line_of_its_site(compiler):
    compiler.build(rule_options("before inst store in set_cell => __inserted_func(1)"), "calls.c", "-O2", "-gdwarf-4")
    calls = re.findall(r"^ *(\w+):.*call .*<__inserted_func>", compiler.call("objdump", "-d", "app").stdout, re.M)
    places = compiler.call("addr2line", "-s", "-e", "app", *calls).stdout.split()
    assert places == [f"calls.c:{line('store')}", f"calls.c:{line('store') + 1}"]


@pytest.mark.parametrize("late", [[], ["--late"]])
def test_callees_and_their_own_helpers_are_left_alone(compiler, late):
    (compiler.directory / "own.c").write_text(
        """
        static volatile int count;
        __attribute__((noinline)) static void add(void) { count++; }
        void hit(void) { add(); }
        int main(void) { return count; }"""
    )
    compiler.cc([*late, *rule_options("entry => hit()", "before call add => hit()")], "own.c", "-o", "app")
    compiler.run(status=1)


@pytest.mark.parametrize("source", ["throws.cpp", "registers.c", "calls.c"])
def test_opt_loads_the_plugin_and_verifies_its_work(compiler, source):
    need(f"opt-{compiler.major}")
    rules = ["entry", "exit", "before call *", "after call *", "before inst ret", "after inst phi", "after inst alloca"]
    rules += ["after inst landingpad", "after inst invoke", "before inst br", "after inst load"]
    settings = {"GRAPNEL_CC_RULES": "\n".join(f"{rule} => hit($line)" for rule in rules), "GRAPNEL_CC_TIME": "*"}
    compiler.call(compiler.clang, "-w", "-g", "-O1", "-S", "-emit-llvm", SOURCES / source, "-o", "in.ll")
    command = [f"opt-{compiler.major}", f"-load-pass-plugin={compiler.plugin}", "-passes=grapnel,verify", "-S", "in.ll"]
    done = compiler.call(*command, env={**os.environ, **settings})
    assert "call void @hit(" in done.stdout and "invalid" not in done.stderr


def test_clang_loads_the_plugin_directly(compiler):
    sources = [SOURCES / "calls.c", SOURCES / "print.c"]
    environment = {**os.environ, "GRAPNEL_CC_RULES": FIRST}
    compiler.call(compiler.clang, "-w", f"-fpass-plugin={compiler.plugin}", *sources, "-o", "app", env=environment)
    assert compiler.run().stdout == "inserted 42\n" * 4


def traced_calls(compiler, *options):
    compiler.call(compiler.grapnel, "trace", *options, "--", "./app")
    report = json.loads(compiler.call(compiler.grapnel, "report", "--format", "json").stdout)
    return {entry["function"]: entry["calls"] for entry in report["functions"]}


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-Wl,--gc-sections"], ["-O2", "-flto", "-fuse-ld=lld"]])
def test_timed_functions_are_traced_even_when_inlined(compiler, flags):
    assert compiler.printed([], "calls.c", *flags, options=["--time", "*test*", "--time", "main"]) == []
    calls = traced_calls(compiler)
    assert (calls["run_test"], calls["test_inlined"], calls["main"]) == (3, 1, 1)


def test_timed_functions_are_left_by_exceptions(compiler):
    assert compiler.printed([], "throws.cpp", "-O2", options=["--time", "shop::*"]) == ["unwound"] * 2
    calls = traced_calls(compiler, "-f", "shop::*")
    assert [calls[f"shop::{name}"] for name in ("fail", "bare", "guarded", "picky")] == [2] * 4


def test_the_example_builds_a_sum_for_riscv64(compiler, prefix):
    need("make", "riscv64-linux-gnu-gcc", "qemu-riscv64", f"llvm-config-{compiler.major}")
    shutil.copytree(PROGRAMS.parent.parent / "examples/riscv64_sum", compiler.directory, dirs_exist_ok=True)
    environment = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.glob("**/pkgconfig")))}
    printed = compiler.call("make", "-s", "run", f"LLVM={compiler.major}", env=environment).stdout
    assert printed.splitlines() == ["sum adds 2 and 3", "after addw: 42", "sum(2, 3) = 5"]
