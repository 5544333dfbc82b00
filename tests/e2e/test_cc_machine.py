"""Machine rules, on three CPUs. The peers are the same program built plainly, objdump and libgcc's unwinder."""

import re
from pathlib import Path

import pytest
from compiling import EMULATORS, SOURCES, compiler, for_cpu, rule_options
from harness import require

CPUS = pytest.mark.parametrize("cpu", EMULATORS)
EVERYWHERE = ["before machine * => trample()", "after machine * => trample()"]
MULTIPLY = {"x86_64": "IMUL64rr", "aarch64": "MADDXrrr", "riscv64": "MUL"}
DUKTAPE = Path("/usr/share/duktape")


def calls_made(done):
    return int(re.search(r"calls: (\d+)", done.stderr)[1])


def assert_same_results(compiler, cpu, rules, source, *flags, checks=(), **more):
    flags = [*for_cpu(cpu), *flags, "-lm"]
    compiler.call(compiler.clang, "-w", SOURCES / source, *flags, "-o", "plain", **more)
    compiler.build(rule_options(*rules), source, *flags, *checks, callees="trample.c", **more)
    done = compiler.run(cpu, **more)
    assert done.stdout == compiler.run(cpu, "./plain").stdout
    return calls_made(done)


@pytest.mark.parametrize(
    "cpu, flags",
    [
        *((cpu, level) for cpu in EMULATORS for level in ("-O0", "-O2")),
        ("x86_64", "-O3 -march=native -fcf-protection -fstack-clash-protection -fno-omit-frame-pointer -g"),
        ("aarch64", "-O3 -mno-outline-atomics -fomit-frame-pointer -mbranch-protection=bti"),
        ("aarch64", "-O0 -mno-outline-atomics"),
        ("aarch64", "-Oz"),
        ("riscv64", "-Os -msave-restore -gdwarf-4"),
    ],
)
def test_results_stay_and_stacks_unwind_with_a_call_around_every_instruction(compiler, cpu, flags):
    calls = assert_same_results(compiler, cpu, EVERYWHERE, "registers.c", *flags.split(), checks=["-DCHECK_STACKS"])
    assert calls > 2000  # main's two loops alone


@pytest.mark.parametrize("cpu, flag", [("aarch64", "-march=armv8.2-a+sve"), ("riscv64", "-march=rv64gcv")])
def test_scalable_vectors_are_kept(compiler, cpu, flag):
    experimental = ["-menable-experimental-extensions", "-mllvm", "-riscv-v-vector-bits-min=128"]
    flags = [flag, *(experimental if (cpu, compiler.major) == ("riscv64", 14) else [])]
    assert_same_results(compiler, cpu, EVERYWHERE, "registers.c", "-O2", *flags)
    code = compiler.call(
        compiler.clang, *for_cpu(cpu), "-w", "-O2", *flags, "-S", SOURCES / "registers.c", "-o-"
    ).stdout
    assert re.search(r"\bz\d+\.s|vsetvli|vsetivli", code)


@CPUS
def test_every_instruction_gets_its_call(compiler, cpu):
    (compiler.directory / "two.c").write_text(
        """
        int choose(double a, double b, int c, int d) { while (a != b && c < d) { a += b; c *= 3; } return c; }"""
    )

    def instructions(*rules):
        compiler.cc(rule_options(*rules), f"--target={cpu}-linux-gnu", "-O0", "-c", "two.c")
        code = compiler.call(f"{cpu}-linux-gnu-objdump", "-dr", "--disassemble=choose", "two.o").stdout
        return len(re.findall(r"^ +\w+:\t", code, re.M)), len(re.findall(r"R_\w+\t__grapnel_keep", code))

    assert instructions("before machine * => hit()")[1] == instructions()[0]


@CPUS
def test_a_site_passes_six_constants_in_its_order(compiler, cpu):
    rules = [
        f'after machine {MULTIPLY[cpu]} in product => six(-1, $function, 2147483647, 4, "five", 6)',
        f'before machine {MULTIPLY[cpu]} in product => printf("line %d\\n", $line)',
    ]
    compiler.build(rule_options(*rules), "registers.c", "-O2", *for_cpu(cpu), "-lm")
    number = (SOURCES / "registers.c").read_text().splitlines().index("    return a * b;") + 1
    printed = compiler.run(cpu).stdout.splitlines()
    assert printed[:2] == [f"line {number}", "-1 product 2147483647 4 five 6"] and printed[2].startswith("333 ")
    assert printed.count(f"line {number}") == 2  # main's call, and table's


def test_in_takes_inlined_copies_and_opcodes_lists_them(compiler):
    (compiler.directory / "inlined.cpp").write_text(
        """
        namespace math { static long hot(long a, long b) { return a * b; } }
        volatile long x = 3;
        int main() { x = math::hot(x, x); x = math::hot(x, x); return x * x != 6561; }"""
    )
    options = ["--opcodes", "math::hot", "--with", SOURCES / "print.c"]
    rule = rule_options("before machine IMUL* in math::hot => text($function, $file)")
    listed = compiler.cc([*options, *rule], "-O2", "inlined.cpp", "-o", "app").stderr
    assert re.search(r"inlined in main:\n +2 IMUL64r", listed)
    assert compiler.run().stdout == "math::hot inlined.cpp\n" * 2


def test_places_where_no_call_can_stand_are_counted(compiler):
    (compiler.directory / "add.c").write_text("void add(_Atomic int *n) { ++*n; }")
    rules = rule_options(
        "before machine STLXR* => hit()", "after machine RET* => hit()", "before machine LDAXR* => hit()"
    )
    said = compiler.cc(rules, "--target=aarch64-linux-gnu", "-mno-outline-atomics", "-O2", "-c", "add.c").stderr
    assert re.findall(r"0 inserted, 1 skipped .*: (\w+ machine \w+)", said) == [
        "before machine STLXR",
        "after machine RET",
    ]
    assert "LDAXR" not in said


def test_shared_libraries_and_fentry_still_work(compiler):
    (compiler.directory / "lib.c").write_text("long square(long a) { return a * a; }")
    (compiler.directory / "main.c").write_text("long square(long); int main(void) { return square(3); }")
    rule = rule_options("before machine IMUL* => __inserted_func(7)")
    compiler.cc(rule, "-O2", "-fPIC", "-shared", "lib.c", "-o", "lib.so")
    compiler.cc([*rule, "--with", SOURCES / "print.c"], "main.c", "./lib.so", "-o", "app")
    assert compiler.run(status=9).stdout == "inserted 7\n"
    assert compiler.cc(rule, "-pg", "-mfentry", "-S", "lib.c", "-o-").stdout.count("__fentry__") == 1


def duktape():
    require(DUKTAPE.exists(), "duktape-dev")
    return [f"-I{DUKTAPE}", DUKTAPE / "duktape.c"]


def test_a_real_library_computes_the_same(compiler):
    rules = ["before call * => trample()", "before inst store => trample()", "before machine RET* => trample()"]
    assert assert_same_results(compiler, "x86_64", rules, "script.c", *duktape()) > 100_000


@pytest.mark.slow
@CPUS
@pytest.mark.parametrize("where", ["before call *", "before inst store", "before machine *"])
def test_a_real_library_computes_the_same_when_optimised(compiler, cpu, where):
    rules = [f"{where} => trample()"]
    assert assert_same_results(compiler, cpu, rules, "script.c", "-O2", *duktape(), timeout=900) > 10_000
