"""Rules see the names, arguments and types of the source, whatever the headers, the ABI and the optimiser made of them."""

import os

import pytest
from compiling import SOURCES, compiler, for_cpu, rule_options

CALLEES = """
#include <stdarg.h>
#include <stdio.h>
void on_char(signed char value) { printf("%d\\n", value); }
void on_int(int value) { printf("%d\\n", value); }
void on_long(long value) { printf("%ld\\n", value); }
void on_double(double value) { printf("%g\\n", value); }
void on_text(const char *value) { puts(value); }
void on_longs(const long *value) { printf("%ld\\n", value[3]); }
void on_any(const char *format, ...) { va_list rest; va_start(rest, format); vprintf(format, rest); }
"""
VALUES = """
struct big { long at[4]; } make(int last) { return (struct big){{0, 0, 0, last}}; }
signed char cell;
void take(float real, signed char small, int whole) { cell = small; }
int main(void) { take(2.5f, -3, -5); make(9); }
"""
SPREAD = """
struct Empty {};
void complex(int first, _Complex double pair, double last) {}
void wide(int first, __int128 pair, long last) {}
void empty(int first, Empty, int last, int more) {}
extern "C" void plain(Empty, int last, int more) {}
void elsewhere(Empty, int, int) __attribute__((weak));
int main() { complex(1, 2, 3); wide(4, 5, 6); empty(7, {}, 8, 9); if (elsewhere) elsewhere({}, 1, 2); }
"""
COROUTINE = """
#include <coroutine>
struct Task {
    struct promise_type {
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };
    std::coroutine_handle<promise_type> handle;
};
struct Again : std::suspend_always {
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> own) noexcept { return own; }
};
Task spin() { for (int i = 0; i < 2000000; i++) co_await Again{}; throw 1; }
extern "C" __attribute__((noinline)) void nothing() { asm volatile(""); }
int main() { try { spin().handle.resume(); } catch (int) { return 0; } return 1; }
"""


def build(compiler, rules, source, *flags, options=(), status=0):
    """Gives the compiler's stderr."""
    is_cxx = source in (SPREAD, COROUTINE)
    name = "app.cpp" if is_cxx else "app.c"
    (compiler.directory / name).write_text(source)
    (compiler.directory / "with.c").write_text(CALLEES)
    language = ["--driver-mode=g++", "-std=c++20"] if is_cxx else []
    checks = ["-fverify-intermediate-code"] if compiler.major > 14 else []
    options = [*options, *rule_options(*rules), "--with", "with.c"]
    return compiler.cc(options, *language, *checks, "-w", name, "-o", "app", *flags, status=status).stderr


def printed(compiler, *arguments, cpu="x86_64", **more):
    build(compiler, *arguments, **more)
    return compiler.run(cpu).stdout.split()


@pytest.mark.parametrize("cpu", ["x86_64", "riscv64"])
def test_values_reach_callees_that_the_file_does_not_declare(compiler, cpu):
    rules = [
        "entry in take => on_double($arg0)",
        "entry in take => on_long($arg1)",
        'entry in take => printf("%g %d ", $arg0, $arg2)',
        'entry in take => printf("alone ")',
        'entry in take => on_any("%g ", $arg0)',
        "before inst ret in take => on_int(0)",
        "exit in take => on_char($arg1)",
        "exit in make => on_longs($result)",
        "after call make => on_longs($result)",
    ]
    assert printed(compiler, rules, VALUES, *for_cpu(cpu), cpu=cpu) == "2.5 -3 2.5 -5 alone 2.5 0 -3 9 9".split()


def test_a_sign_that_aarch64_does_not_record_is_not_guessed(compiler):
    said = build(compiler, ['entry in take => printf("%d", $arg1)'], VALUES, "-c", *for_cpu("aarch64"), status=1)
    assert "cannot tell whether $arg1 has a sign" in said


def test_a_stored_byte_takes_the_callees_sign(compiler):
    source = "signed char cell; void set(void) { cell = -1; } int main(void) { set(); }"
    assert printed(compiler, ["before inst store in set => on_char($arg0)"], source) == ["-1"]


@pytest.mark.parametrize("call", ["on_long($arg2)", "on_text($arg2)", "on_int($arg0)"])
def test_a_value_that_the_with_file_does_not_take_is_refused(compiler, call):
    assert "with another type" in build(compiler, [f"entry in take => {call}"], VALUES, "-c", status=1)


@pytest.mark.parametrize(
    "place, number",
    [("entry in complex", 2), ("before call wide", 2), ("entry in empty", 2), ("entry in plain", 1)]
    + [("before call elsewhere", 1)],
)
def test_an_argument_that_the_abi_has_moved_is_refused(compiler, place, number):
    said = build(compiler, [f'{place} => on_any("", $arg{number})'], SPREAD, "-c", status=1)
    assert f"cannot tell which value $arg{number} is" in said


EMPTIES = """
#ifdef __cplusplus
extern "C" {
#endif
struct empty {} *none;
struct nest { struct empty inner; } nest;
void other(int first, struct empty, int last, int more), any(int first, ...), whole(int first, int last);
void nested(int first, struct nest, int last, int more) {}
void (*pointer)(int, struct empty, int, int), (*plain)(int, int);
void direct(void) { struct empty unused; other(1, *none, 2, 3); any(1, nest, 2, 3); whole(1, 2); }
void indirect(void) { pointer(1, *none, 2, 3); }
void innocent(void) { plain(1, 2); }
#ifdef __cplusplus
}
struct Base { virtual void method(empty, int last, int more); };
struct Big { long at[4]; };
struct Made { Made(empty, Big last, Big more); };
Made::Made(empty, Big last, Big more) {}
void virtually(Base *base) { base->method(*none, 2, 3); }
#endif
"""


@pytest.mark.parametrize("language, late", [("c", []), ("c++", []), ("c", ["--late"])])
def test_an_empty_struct_is_seen_in_indirect_and_cross_file_calls(compiler, language, late):
    compiler.need_source_plugin()
    (compiler.directory / "empties").write_text(EMPTIES)

    def said(*rules, status):
        return compiler.cc([*late, *rule_options(*rules)], "-w", "-c", "-x", language, "empties", status=status).stderr

    places = ["before call other", "before call any", "before call * in indirect", "entry in nested"]
    for place in places + ["before call * in virtually", "entry in Made::Made"] * (language == "c++"):
        assert "cannot tell which value $arg2 is" in said(f"{place} => hit($arg2)", status=1)
    unmoved = ["before call whole => hit($arg1)", "before call * in innocent => hit($arg1)"]
    said(*unmoved, *(f"{place} => hit($arg0)" for place in places), status=0)


def test_the_plugin_alone_refuses_where_an_empty_struct_may_be(compiler):
    (compiler.directory / "app.c").write_text(
        "struct e {}; void f(void (*g)(struct e, int, int)) { struct e e; g(e, 1, 2); }"
    )
    command = [compiler.clang, f"-fpass-plugin={compiler.plugin}", "-c", "app.c"]
    environment = {**os.environ, "GRAPNEL_CC_RULES": "before call * => hit($arg1)"}
    assert "an empty struct" in compiler.call(*command, env=environment, status=1).stderr


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize(
    "places",
    [
        ["before call re:^(target|release|printf|sscanf|sprintf)$", "entry in by_label", "before inst atomicrmw"],
        ["before call re:^$|^(__muldc3|__atomic_load|__cxa_.*|operator.*|.*Guard::.*|TLS.*)$"],
        ["before inst sdiv", "before inst frem"],
        ["before machine IDIV* in inner", "before machine * in inlines"],
    ],
)
def test_lines_without_debug_info_are_those_with_it(compiler, language, places):
    """Without -g, clang tracks lines only in the functions where a site is foreseen."""
    options = ["--list", *rule_options(*(f"{place} => hit($line)" for place in places))]
    flags = ["-w", "-c", "-fno-math-errno", "-x", language, SOURCES / "hidden.c"]
    listed = compiler.cc(options, *flags).stderr
    assert listed == compiler.cc(options, *flags, "-g").stderr and " 0 inserted" not in listed


def test_the_users_own_remarks_keep_their_lines(compiler):
    (compiler.directory / "app.c").write_text(
        "__attribute__((noinline)) void f(int *p) { *p = 1; }\nvoid g(int *p) { f(p); }"
    )
    flags = ["-O2", "-c", "-Rpass-missed=inline", "app.c"]
    remarks = compiler.call(compiler.clang, *flags).stderr
    assert "remark" in remarks and compiler.cc(["--rule", "entry in absent => hit($line)"], *flags).stderr == remarks


def test_arguments_before_a_moved_one_are_passed(compiler):
    assert printed(compiler, ["entry in re:^(complex|wide|empty)$ => on_int($arg0)"], SPREAD) == ["1", "4", "7"]


@pytest.mark.parametrize("linkage, place", [("static", "entry in product"), ("", "before call product")])
def test_late_arguments_keep_their_numbers(compiler, linkage, place):
    source = f"""__attribute__((noinline)) {linkage} int product(int unused, int a, int b) {{ return a * b; }}
        int main(int one, char **words) {{ return product(one + 10, one + 20, one + 30) == 0; }}"""
    assert printed(compiler, [f"{place} => on_int($arg1)"], source, "-O2", options=["--late"]) == ["21"]
    said = build(compiler, [f"{place} => on_int($arg0)"], source, "-O2", "-c", options=["--late"], status=1)
    assert "the optimiser has removed it" in said


def test_calls_that_the_headers_rename_are_seen_once(compiler):
    source = """#include <stdio.h>
        #include <string.h>
        char copy[4096];
        int hash64(void) { return 0; }
        int main(int one, char **words) {
            strcpy(copy, words[0]); memcpy(copy, words[0], one); sscanf("1", "%d", &one);
            snprintf(copy, 9, "number%d", one); fopen("absent", "r"); return hash64();
        }"""
    rules = [f"before call {name} => on_text($callee)" for name in "strcpy memcpy sscanf snprintf fopen hash".split()]
    rules += ["before call snprintf => on_text($arg2)"]
    found = printed(compiler, rules, source, "-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64")
    assert found == "strcpy memcpy sscanf snprintf number%d fopen".split()


def test_clones_have_their_functions_name_and_resolvers_and_naked_functions_are_spared(compiler):
    source = """__attribute__((target_clones("avx2", "default"))) int next(int x) { return x + 1; }
        __attribute__((naked)) void bare(void) { __asm__("ret"); }
        int main(int one, char **words) { bare(); return next(one) != 2; }"""
    assert printed(compiler, ["entry => on_text($function)"], source, "-O2", "-static") == ["main", "next"]


def test_a_builtin_that_stays_a_call_still_links(compiler):
    source = "#include <math.h>\nint main(int one, char **words) { return fabs(one) != 1; }"
    assert printed(compiler, ["before call * => on_text($callee)"], source, "-O2") == ["fabs"]


def test_a_coroutine_is_entered_and_left_once_and_transfers_without_stack(compiler):
    rules = ['entry in spin => on_text("in")', 'exit in spin => on_text("out")']
    rules += [f"{place} in spin => nothing()" for place in ("after inst call", "before inst switch", "before inst br")]
    assert printed(compiler, rules, COROUTINE, "-O1", options=["--time", "spin"]) == ["in", "out"]


@pytest.mark.parametrize(
    "rule, flags, cause",
    [
        ("before machine RET* => on_int(1)", ["-fembed-bitcode"], "with -fembed-bitcode clang makes no machine code"),
        ("before machine RET* => on_int(1)", ["-masm=intel", "-fno-integrated-as"], "AT&T syntax"),
        ("entry => on_int(1)", ["./with.c"], "would be linked twice"),
        ("entry in main() => on_int(1)", [], "leave out the parameters"),
        ("entry in [a => on_int(1)", [], "close the ["),
        ("entry in main\u00a0 => on_int(1)", [], "no-break space"),
        ("entry => on_int(08)", [], "found '08'"),
    ],
)
def test_what_cannot_work_is_refused(compiler, rule, flags, cause):
    assert cause in build(compiler, [rule], VALUES, *flags, status=125)


def test_line_of_a_call_through_a_constant_number(compiler):
    source = """void take(void) {}
        static const unsigned long address = (unsigned long)take;
        int main(void) { ((void (*)(void))address)(); }
        int printf(const char *, ...);
        void on_line(int line) { printf("%d\\n", line); }"""
    assert printed(compiler, ["before call take => on_line($line)"], source, "-O0") == ["3"]
