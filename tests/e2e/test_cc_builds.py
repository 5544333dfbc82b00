"""`grapnel cc` across the compilations of a build: its cache, ccache, configure, and rules that match nothing."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from compiling import ONE_MAJOR, SOURCES, compiler
from harness import PROGRAMS, need, require

LIBTOOL = Path("/usr/share/libtool")


def write(compiler, name, text):
    path = compiler.directory / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


class Prototypes:
    """Compiles a call that passes an int to `hit`, behind a script that logs each run of clang."""

    def __init__(self, compiler):
        self.compiler = compiler
        self.cache = Path(os.environ["XDG_CACHE_HOME"]) / "grapnel/cc"
        self.log = compiler.directory / "log"
        write(compiler, "logged", f'#!/bin/sh\necho "$@" >>log\nexec {compiler.clang} "$@"\n').chmod(0o755)
        write(compiler, "app.c", "void take(int number) {}")
        write(compiler, "with.c", '#include "type.h"\nvoid hit(TYPE value) {}')
        write(compiler, "last one/type.h", "#ifndef TYPE\n#define TYPE int\n#endif")

    def compile(self, *flags, status=0):
        options = ["--rule", "entry => hit($arg0)", "--with", "with.c", "--", "./logged", "-Ifirst", "-I", "last one"]
        done = self.compiler.call(self.compiler.grapnel, "cc", *options, "-c", "app.c", *flags, status=status)
        assert ("with another type" in done.stderr) == bool(status)

    def is_recalled(self):
        self.log.write_text("")
        self.compile()
        return "with.c" not in self.log.read_text()

    def settle(self):
        """A file that is as new as the clock's last tick is not trusted."""
        assert any(self.is_recalled() for _ in range(50))


@ONE_MAJOR
@pytest.mark.parametrize(
    "name, text",
    [
        ("with.c", "void hit(char *value) {}"),
        *((f"{directory}/type.h", "#define TYPE char *") for directory in ("last one", "first", ".")),
    ],
)
def test_prototypes_are_kept_until_a_file_changes_or_is_hidden(compiler, name, text):
    prototypes = Prototypes(compiler)
    prototypes.settle()
    write(compiler, name, text)
    prototypes.compile(status=1)


def test_prototypes_follow_the_flags(compiler):
    prototypes = Prototypes(compiler)
    prototypes.settle()
    prototypes.compile("-DTYPE=char*", status=1)


@ONE_MAJOR
def test_prototypes_follow_a_header_that_was_looked_for_in_vain(compiler):
    prototypes = Prototypes(compiler)
    write(compiler, "with.c", '#if __has_include("new.h")\nvoid hit(char *a) {}\n#else\nvoid hit(int a) {}\n#endif')
    prototypes.compile()
    prototypes.compile()
    write(compiler, "new.h", "")
    prototypes.compile(status=1)


@ONE_MAJOR
def test_prototypes_follow_a_new_header_beside_the_one_that_includes_it(compiler):
    prototypes = Prototypes(compiler)
    for name in "near", "far":
        (compiler.directory / name).mkdir()
    write(compiler, "far/inner.h", "typedef int type;")
    write(compiler, "near/outer.h", '#include "inner.h"')
    write(compiler, "with.c", '#include "near/outer.h"\nvoid hit(type a) {}')
    prototypes.compile("-Ifar")
    prototypes.compile("-Ifar")
    write(compiler, "near/inner.h", "typedef char *type;")
    prototypes.compile("-Ifar", status=1)


@ONE_MAJOR
def test_the_cache_is_private_and_outlives_races_and_damage(compiler):
    prototypes = Prototypes(compiler)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: prototypes.compile("-o", f"{number}.o"), range(8)))
    prototypes.settle()
    (entry,) = prototypes.cache.iterdir()
    assert (prototypes.cache.stat().st_mode & 0o777, entry.stat().st_mode & 0o777) == (0o700, 0o600)
    entry.write_text(entry.read_text().replace("i32", "ptr"))
    assert [prototypes.is_recalled(), prototypes.is_recalled()] == [False, True]
    prototypes.cache.chmod(0o777)
    assert not prototypes.is_recalled()


@pytest.mark.parametrize("flags", [(), ("-fuse-ld=lld",), ("-flto",), ("-flto=thin", "-fuse-ld=lld")], ids=" ".join)
def test_link_fails_if_the_callee_has_other_types_there(compiler, flags):
    write(compiler, "a.c", "void take(int number) {}")
    write(compiler, "b.c", "void take(int);\nvoid more(int number) { take(number); }\nint main(void) { more(7); }")
    write(compiler, "with.c", '#include <stdio.h>\nvoid hit(TYPE value) { printf("%d", (int)value); }')
    options = ["--rule", "before call more => hit($arg0)", "--rule", "entry in take => hit($arg0)", "--with", "with.c"]
    compiler.cc(options, *flags, "-w", "-DTYPE=int", "-c", "a.c", "b.c")
    failed = compiler.cc(options, *flags, "-DTYPE=double", "a.o", "b.o", "-o", "app", status=1)
    assert "hit.has_another_type" in failed.stderr
    compiler.cc(options, *flags, "-DTYPE=int", "a.o", "b.o", "-o", "app")
    assert compiler.run().stdout == "77"


@pytest.mark.parametrize("is_link", [False, True])
def test_ccache_follows_the_rules_and_the_callees(compiler, is_link, monkeypatch):
    need("ccache")
    monkeypatch.setenv("CCACHE_DIR", str(compiler.directory / "ccache"))
    (compiler.directory / compiler.clang).symlink_to(shutil.which("ccache"))
    clang = [f"./{compiler.clang}"] if is_link else ["ccache", compiler.clang]
    write(compiler, "app.c", "void take(float real) {}\nint main(void) { take(2.5f); }")

    def printed(number, type):
        write(
            compiler,
            "with.c",
            f'#include <stdio.h>\nvoid hit(int n, int line, {type} x) {{ printf("%d %d %g", n, line, x); }}',
        )
        command = [compiler.grapnel, "cc", "--rule", f"before call take => hit({number}, $line, $arg0)"]
        for step in ["-c", "app.c"], ["app.o", "-o", "app"]:
            assert compiler.call(*command, "--with", "with.c", "--", *clang, "-Werror", *step).stderr == ""
        return compiler.run().stdout

    builds = [(1, "float"), (2, "float"), (1, "double"), (1, "float")]
    assert [printed(*build) for build in builds] == [f"{number} 2 2.5" for number, _ in builds]
    counts = dict(line.split() for line in compiler.call("ccache", "--print-stats").stdout.splitlines())
    assert int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]) == 1


@ONE_MAJOR
@pytest.mark.parametrize(
    "name, text, command",
    [
        ("configure.ac", "AC_INIT\nAC_CHECK_FUNC(puts, [echo has puts])", "autoconf && ./configure"),
        (
            "CMakeLists.txt",
            'project(app C)\ninclude(CheckFunctionExists)\ncheck_function_exists(puts HAS)\nif(HAS)\nmessage(STATUS "has puts")\nendif()',
            "cmake -B out",
        ),
    ],
)
def test_a_rule_does_not_change_what_a_probe_finds(compiler, name, text, command):
    need(command.split()[0])
    write(compiler, name, text + "\n")
    rules = write(compiler, "rules", 'before call puts => text("puts", $arg0)')
    wrapped = f"{compiler.grapnel} cc --rules {rules} --with {SOURCES / 'print.c'} -- {compiler.clang}"
    assert "has puts" in compiler.call("sh", "-c", command, env={**os.environ, "CC": wrapped}).stdout


@pytest.mark.slow
@ONE_MAJOR
def test_libltdl_configures_as_with_plain_clang_and_gets_its_calls(compiler):
    need("make", "libtoolize")
    require((LIBTOOL / "configure").exists(), "libltdl-dev")
    compiler.call("libtoolize", "--quiet", "--copy", "--ltdl=source")
    rules = write(compiler, "rules", 'before call dlopen => text("opens", $arg0)\nentry in absent => text("", "")')
    wrapped = f"{compiler.grapnel} cc --rules {rules} --with {SOURCES / 'print.c'} -- {compiler.clang}"

    def configured(name, cc):
        (compiler.directory / name).mkdir()
        options = ["--enable-ltdl-install", "--disable-static", "CFLAGS=-O0", f"CC={cc}"]
        said = compiler.call("env", "-C", name, "sh", "../source/configure", *options, timeout=300).stdout
        return said.replace(cc, "CC"), (compiler.directory / name / "config.h").read_text()

    assert configured("ours", wrapped) == configured("plain", compiler.clang)
    assert "grapnel: " not in compiler.call("make", "-C", "ours", timeout=300).stderr
    write(
        compiler,
        "app.c",
        '#include <ltdl.h>\nint main(void) { return lt_dlinit() || !lt_dlopen("./ours/.libs/libltdl.so"); }',
    )
    compiler.call(compiler.clang, "-Isource", "app.c", "ours/.libs/libltdl.so", "-Wl,-rpath,ours/.libs", "-o", "app")
    assert compiler.run().stdout == "opens ./ours/.libs/libltdl.so\n"


@pytest.fixture
def two_files(compiler):
    write(compiler, "first.c", "void hit(void) {} void helper(void) {}")
    write(compiler, "second.c", "void helper(void); int main(void) { helper(); }")
    return compiler


@pytest.mark.parametrize(
    "options, warning",
    [
        (["--rule", "entry in mian => hit()"], "<rule 1>:1:10: nothing in the program matches: entry in mian"),
        (["--rule", "before call helpr in main => hit()"], "did you mean helper?"),
        (["--rule", "before machine RET* in mian => hit()"], "did you mean main?"),
        (["--time", "mian"], "matches: --time mian"),
    ],
)
def test_a_rule_that_matches_nothing_in_a_whole_program_gets_one_warning(two_files, options, warning):
    matched = ["--rule", "entry in helper => hit()", "--rule", "exit in main => hit()"]
    said = two_files.cc([*options, *matched], "first.c", "second.c", "-o", "app").stderr
    assert said.count("warning") == 1 and warning in said


@ONE_MAJOR
def test_a_part_of_a_build_may_match_nothing(two_files, monkeypatch):
    def said(*arguments):
        return two_files.cc(["--rule", "entry in absent => hit()"], *arguments).stderr

    write(two_files, "conftest.c", "int main(void) {}")
    assert "absent" in said("conftest.c")
    write(two_files, "confdefs.h", "")  # as while configure runs
    assert said("-c", "first.c") == said("first.o", "second.c") == said("conftest.c") == ""
    assert said("-w", "first.c", "second.c") == ""
    monkeypatch.setenv("MAKELEVEL", "1")
    assert said("first.c", "second.c") == ""


def test_the_build_finds_the_one_llvm_that_it_is_given(compiler):
    need(f"llvm-config-{compiler.major}")
    finder = PROGRAMS.parent.parent / "src/compiler/find_llvm.cmake"
    write(
        compiler, "ask.cmake", f'cmake_minimum_required(VERSION 3.22)\ninclude({finder})\nmessage("${{llvm_majors}}")'
    )
    said = compiler.call("cmake", f"-DGRAPNEL_LLVM_CONFIGS=llvm-config-{compiler.major}", "-P", "ask.cmake").stderr
    assert said == f"{compiler.major}\n"
