"""The installed libraries, as a user's build finds them."""

import subprocess

import pytest
from harness import PROGRAMS, counts, library_flags, marked_line, need, output_of, require

EXPECTED = f"hooked 42\ncaller main:{marked_line('library_user.c', 'main')}\n"


@pytest.mark.parametrize("compiler, language", [("gcc", "c"), ("clang", "c"), ("g++", "c++")])
def test_pkg_config_and_running_under_grapnel(grapnel, compiled, prefix, compiler, language, tmp_path):
    program = tmp_path / "user"
    build = [
        compiler,
        "-g",
        "-no-pie",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-x",
        language,
        PROGRAMS / "library_user.c",
        "-o",
        program,
    ]
    subprocess.run([*build, *library_flags(prefix, "--cflags", "--libs")], check=True)
    assert output_of(program) == EXPECTED
    run = grapnel.watch(program)
    assert (run.stdout, counts(run.process)) == (EXPECTED, (1, 0, 0))


@pytest.mark.parametrize("form", ["", "_static"])
def test_cmake_package(prefix, tmp_path, form):
    need("cmake")
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(grapnel 0.1 REQUIRED)
        add_executable(user {PROGRAMS}/library_user.c)
        target_link_libraries(user grapnel::grapnel{form} grapnel::inspect{form} -no-pie)"""
    )
    output_of("cmake", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=-g")
    output_of("cmake", "--build", tmp_path)
    assert output_of(tmp_path / "user") == EXPECTED


def test_hook_of_the_wrong_type_does_not_compile(prefix):
    source = (
        '#include <grapnel/hook.h>\nint f(int); %s (*next)(int); struct grapnel_hook h = GRAPNEL_HOOK("f", f, &next);'
    )
    compiler = ["gcc", "-fsyntax-only", "-xc", "-", f"-I{prefix}/include"]
    assert [
        subprocess.run(compiler, input=source % t, text=True, capture_output=True).returncode for t in ("int", "long")
    ] == [0, 1]


def test_libraries_define_only_public_names(prefix):
    for library in [*prefix.rglob("libgrapnel*.a"), *prefix.rglob("libgrapnel*.so.0")]:
        table = "-g" if library.suffix == ".a" else "-D"
        names = output_of("nm", table, "--defined-only", "--format=just-symbols", library).split()
        assert names and all(name.lower().startswith("grapnel_") for name in names)


def test_help_and_man_page_list_the_same_options(grapnel, prefix):
    words = output_of(grapnel.path, "threads", "--help").split()
    page = (prefix / "share/man/man1/grapnel-threads.1").read_text().replace("\\-", "-")
    options = {word for word in words if word.startswith("--") and word[2:3].isalpha()}
    assert len(options) == 13 and all(option in page for option in options)


@pytest.mark.parametrize("with_symbols", [False, True])
def test_fully_static_program(prefix, tmp_path, with_symbols):
    source = """#include <execinfo.h>
    #include <grapnel/symbols.h>
    #include <grapnel/unwind.h>
    int main(void) { void *a[9]; %s; return (int)grapnel_backtrace(a, 9) != backtrace(a, 9); }"""
    packages = ("grapnel", "grapnel-inspect") if with_symbols else ("grapnel",)
    linking = [
        flag
        for flag in library_flags(prefix, "--static", "--cflags", "--libs", packages=packages)
        if "rpath" not in flag
    ]
    link = ["gcc", "-static", "-xc", "-", "-o", tmp_path / "user", *linking]
    if with_symbols:
        alone = "#include <libelf.h>\nint main(void) { return elf_end(0); }"
        require(subprocess.run(link, input=alone, text=True).returncode == 0, "a libelf.a that links; 0.192's does not")
    output_of(*link, input=source % ("grapnel_symbols_close(0)" if with_symbols else ""))
    assert subprocess.run([tmp_path / "user"]).returncode == 0


def test_allocation_example(prefix, tmp_path):
    source = PROGRAMS.parent.parent / "examples/count_allocations.c"
    output_of("gcc", source, "-o", tmp_path / "example", *library_flags(prefix, "--cflags", "--libs"))
    first, total = output_of(tmp_path / "example").splitlines()
    assert first.startswith("the first allocation") and int(total.split()[2]) > 1
