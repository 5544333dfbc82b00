"""`grapnel cc` as the compiler of a build, and its bad input."""

import os
import shutil

import pytest
from compiling import MAJORS, SOURCES, Compiler, compiler, rule_options
from harness import need

FIRST = "before call *test* => __inserted_func(42)"
WITH = ["--with", SOURCES / "print.c"]
CALLS = SOURCES / "calls.c"
FOUR = "inserted 42\n" * 4


@pytest.fixture
def one_compiler(prefix, tmp_path):
    return Compiler(prefix / "bin/grapnel", tmp_path, MAJORS[0])


def refusal(compiler, options, *flags, status=125, source=CALLS):
    said = compiler.cc(options, "-w", "-c", source, "-o", "out.o", *flags, status=status).stderr
    assert not (compiler.directory / "out.o").exists()
    return said


def test_it_is_the_cc_of_make(compiler):
    need("make")
    shutil.copy(CALLS, compiler.directory)
    (compiler.directory / "Makefile").write_text("app: calls.o\n\t$(CC) -Werror $^ -o $@\n")
    command = f"{compiler.grapnel} cc --rule '{FIRST}' --with {WITH[1]} -- {compiler.clang}"
    assert compiler.call("make", f"CC={command}", "CFLAGS=-w -MD").stderr == ""
    assert compiler.run().stdout == FOUR
    assert sorted(os.listdir(compiler.directory)) == ["Makefile", "app", "calls.c", "calls.d", "calls.o"]


def test_it_is_a_launcher_for_cmake(one_compiler):
    (one_compiler.directory / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(app C)\nadd_executable(app {CALLS})\n"
    )
    launcher = f"{one_compiler.grapnel};cc;--rule;{FIRST};--with;{WITH[1]};--"
    settings = [f"-DCMAKE_C_{step}_LAUNCHER={launcher}" for step in ("COMPILER", "LINKER")]
    one_compiler.call("cmake", "-B", "out", f"-DCMAKE_C_COMPILER={one_compiler.clang}", *settings)
    one_compiler.call("cmake", "--build", "out")
    assert one_compiler.run(program="out/app").stdout == FOUR


@pytest.mark.parametrize(
    "arguments", [["-E", CALLS], ["-v"], ["-MM", CALLS], ["-Werror", "-c", "-xassembler", "/dev/null"]]
)
def test_what_compiles_nothing_is_as_with_plain_clang(compiler, arguments):
    ours, plain = compiler.cc(["--rule", FIRST, *WITH], *arguments), compiler.call(compiler.clang, *arguments)
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("flags", ["-flto -fuse-ld=lld -O2", "-flto=thin -fuse-ld=lld -O2", "-save-temps", "-x c"])
def test_calls_are_inserted_once_by_any_route(compiler, flags):
    (compiler.directory / "words").write_text(f"{flags} -w '{CALLS}'\n-o app\n")
    compiler.cc(["--rule", FIRST, *WITH], "@words")
    assert compiler.run().stdout == FOUR


def test_its_own_bitcode_is_not_instrumented_again(compiler):
    compiler.cc(["--rule", FIRST], "-w", "-c", "-emit-llvm", CALLS)
    compiler.cc(["--rule", FIRST, *WITH], "calls.bc", "-o", "app")
    assert compiler.run().stdout == FOUR


def test_a_script_around_clang_is_asked_for_its_version(compiler):
    (compiler.directory / "wrapper").write_text(f'#!/bin/sh\nexec {compiler.clang} "$@"\n')
    (compiler.directory / "wrapper").chmod(0o755)
    compiler.call(compiler.grapnel, "cc", "--rule", FIRST, *WITH, "--", "./wrapper", "-w", CALLS, "-o", "app")
    assert compiler.run().stdout == FOUR


@pytest.mark.parametrize("start, line_end", [("", "\n"), ("\ufeff", "\r\n")])
def test_rule_files_take_comments_blank_lines_and_windows_line_ends(one_compiler, start, line_end):
    (one_compiler.directory / "rules").write_text(start + (SOURCES / "every.rules").read_text(), newline=line_end)
    one_compiler.build(["--rules", "rules"], "calls.c")
    printed = one_compiler.run().stdout.splitlines()
    assert printed[0] == 'a\t"# main' and printed[4:] == [f"{CALLS} -1", "inserted 42", "holds 5", "holds 7"]


@pytest.mark.parametrize(
    "rule, column, cause",
    [
        ("befor call x => f()", 1, "expected entry, exit, before or after, but found 'befor'"),
        ("before entry => f()", 8, "expected call, inst or machine"),
        ("before call => f()", 13, "expected a pattern"),
        ("entry f()", 7, "expected in or =>"),
        ("entry => f", 11, "expected (, but the rule ends"),
        ("entry => f(1,)", 14, "expected an integer"),
        ("entry => f(1.5)", 12, "expected an integer"),
        ("entry => f(4294967296)", 12, "does not fit in an int"),
        ('entry => f("open)', 12, "does not end"),
        ("entry => f() g()", 14, "expected the end"),
        ("entry in re:( => f()", 10, "bad pattern"),
        ("entry in libc!* => f()", 10, "names a module"),
        ("entry => f($arg8)", 12, "there is no $arg8"),
        ("entry => f($result)", 12, "$result has no value at this place"),
        ("exit => f($callee)", 11, "$callee has no value"),
        ("before call x => f($address)", 20, "$address has no value"),
        ("after inst store => f($result)", 23, "$result has no value"),
        ("before machine X => f($arg0)", 23, "$arg0 has no value"),
        ("before machine X => f(1,2,3,4,5,6,7)", 35, "at most 6"),
        ("before inst stroe => f()", 13, "did you mean store"),
        ("after inst ret => f()", 12, "ends its block"),
    ],
)
def test_a_bad_rule_is_placed_by_line_and_column(one_compiler, rule, column, cause):
    (one_compiler.directory / "rules").write_text(f"# first\r\n\r\n{rule}\r\n", newline="")
    said = refusal(one_compiler, ["--rule", FIRST, "--rules", "rules"])
    assert said.startswith(f"grapnel: rules:3:{column}: ") and cause in said


@pytest.mark.parametrize(
    "rule, column, cause",
    [
        (
            "entry in main => run_test()",
            18,
            "run_test is already declared with another type: it takes (int), but gets ()",
        ),
        ('before machine RET* => run_test("x")', 24, "it takes (int), but gets (pointer)"),
        ("entry in re:^(halve|sign)$ => f($arg0)", 31, "f gets ("),
        ("entry => cell()", 10, "cell is a variable"),
        ("entry in set_cell => f($arg0)", 24, "there is no $arg0 in set_cell"),
        ("after call set_cell => f($result)", 26, "there is no $result for set_cell in main"),
        ("entry in after_pair => f($arg1)", 26, "a struct is passed in pieces"),
        ("before machine IMULL64rr => f()", 16, "did you mean IMUL64rr"),
    ],
)
def test_a_rule_that_does_not_fit_the_program_leaves_no_object(compiler, rule, column, cause):
    said = refusal(compiler, ["--rule", rule], status=1)
    assert f"<rule 1>:1:{column}: " in said and cause in said


def test_the_callees_source_is_held_to_the_rules(compiler):
    said = compiler.cc(["--rule", 'entry => __inserted_func("x")', *WITH], CALLS, status=125).stderr
    assert "it takes (int), but gets (pointer)" in said
    (compiler.directory / "hit.cpp").write_text("void hit() {}")
    said = compiler.cc(["--rule", "entry => hit()", "--with", "hit.cpp"], CALLS, status=125).stderr
    assert 'declare it extern "C"' in said


def test_a_machine_rule_that_would_be_skipped_is_refused(compiler):
    rule = "before machine RET* => f()"
    (compiler.directory / "words").write_text("-flto=thin")
    (compiler.directory / "empty.c").touch()
    assert "with -flto=thin clang makes no machine code" in refusal(compiler, ["--rule", rule], "@words")
    assert "no machine rules for i386" in refusal(compiler, ["--rule", rule], "-m32", source="empty.c", status=1)
    compiler.cc(["--rule", rule], "-flto", "-fno-lto", "-c", CALLS)
    bare = [compiler.clang, f"-fpass-plugin={compiler.plugin}", "-flto", "-c", CALLS]
    assert "would be skipped" in compiler.call(*bare, env={**os.environ, "GRAPNEL_CC_RULES": rule}, status=1).stderr


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        (["--", "gcc", "-c", CALLS], 125, "gcc: it is not clang"),
        (["--", "no-such-clang"], 127, "command not found"),
        (["--rule", FIRST], 125, "no compiler to run"),
        (["--rule", "--", "clang"], 125, "--rule needs a value"),
        (["--rule", "'entry", "=>", "f()'", "--", "clang"], 125, "use --rules FILE"),
        (["--rules", "absent", "--", "clang"], 125, "cannot read absent"),
        (["--rules", ".", "--", "clang"], 125, "Is a directory"),
        (["--rules", "/bin/sh", "--", "clang"], 125, "save it as UTF-8"),
        (["--with", "absent.c", "--", "clang"], 125, "cannot read absent.c"),
    ],
)
def test_bad_usage_says_why(one_compiler, arguments, status, cause):
    assert cause in one_compiler.call(one_compiler.grapnel, "cc", *arguments, status=status).stderr


def test_without_its_plugin_it_says_what_to_install(one_compiler):
    (one_compiler.directory / "bin").mkdir()
    one_compiler.grapnel = shutil.copy(one_compiler.grapnel, one_compiler.directory / "bin")
    assert "llvm-14-dev" in refusal(one_compiler, ["--rule", FIRST])
