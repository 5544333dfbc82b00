"""The installed libraries, as a user's build finds them."""

import re
import subprocess

import pytest
from harness import PROGRAMS, counts, library_flags, marked_line, need, output_of, require
from roots import PROJECT

EXPECTED = f"hooked 42\ncaller main:{marked_line('library_user.c', 'main')}\n"


@pytest.mark.parametrize("form", ["shared", "static"])
@pytest.mark.parametrize("compiler, language", [("gcc", "c"), ("clang", "c"), ("g++", "c++")])
def test_pkg_config_and_running_under_grapnel(grapnel, prefix, compiler, language, form, tmp_path):
    program = tmp_path / "user"
    flags = library_flags(prefix, "--cflags", "--libs", *(["--static"] if form == "static" else []))
    if form == "static":
        flags = [f"-l:lib{flag[2:]}.a" if flag.startswith("-lgrapnel") else flag for flag in flags]
    strict = ["-Wall", "-Wextra", "-Werror"]
    output_of(compiler, "-g", "-no-pie", *strict, "-x", language, PROGRAMS / "library_user.c", "-o", program, *flags)
    assert_works(program, form)
    run = grapnel.watch(program)
    assert (run.stdout, counts(run.process)) == (EXPECTED, (1, 0, 0))


def assert_works(program, form):
    assert output_of(program) == EXPECTED
    versioned = "grapnel_backtrace@GRAPNEL_0.1" in output_of("nm", "-D", "--undefined-only", program)
    assert versioned == (form == "shared")


def configure(directory, *settings, source=PROGRAMS / "cmake_user"):
    need("cmake", "ninja")
    return output_of("cmake", "-G", "Ninja", "-S", source, "-B", directory, *(f"-D{setting}" for setting in settings))


def assert_builds_and_works(directory, languages):
    subprocess.run(["cmake", "--build", directory], check=True)
    for language in languages:
        assert_works(directory / language, "shared")
        assert_works(directory / f"{language}_static", "static")


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_cmake_package(prefix, tmp_path, language):
    configure(tmp_path, f"CMAKE_PREFIX_PATH={prefix}", f"LANGUAGES={language}")
    assert_builds_and_works(tmp_path, [language])


@pytest.mark.slow
@pytest.mark.parametrize(
    "languages, settings",
    [
        (["CXX"], ["CMAKE_UNITY_BUILD=ON", "CMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"]),
        (["C"], ["CMAKE_C_STANDARD=11", "CMAKE_C_FLAGS=-fsanitize=address -pedantic-errors"]),
    ],
)
def test_fetch_content(tmp_path, languages, settings):
    configure(tmp_path, f"GRAPNEL_SOURCE={PROJECT}", f"LANGUAGES={';'.join(languages)}", *settings)
    assert_builds_and_works(tmp_path, languages)


def test_subproject_leaves_its_parent_alone(tmp_path):
    configure(tmp_path, f"GRAPNEL_SOURCE={PROJECT}", "LANGUAGES=C")
    commands = output_of("ninja", "-C", tmp_path, "-t", "commands")
    assert not re.search(r"src/cli/|src/compiler/|src/inside/agent/|examples/|scdoc", commands)
    own = next(line for line in commands.splitlines() if line.endswith("user.C.c"))
    assert own.partition(" -MD")[0].split()[1:] == [f"-I{PROJECT}/include", "-g"]
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (tmp_path / "CMakeCache.txt").read_text()
    assert not (tmp_path / "compile_commands.json").exists()
    output_of("cmake", "--install", tmp_path, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


def test_subproject_installs_beside_its_parent_if_asked(tmp_path):
    configure(tmp_path, f"GRAPNEL_SOURCE={PROJECT}", "LANGUAGES=C", "GRAPNEL_INSTALL=ON")
    rules = "".join(script.read_text() for script in tmp_path.rglob("cmake_install.cmake"))
    assert "libgrapnel.so.0" in rules and "doc/grapnel" in rules and "doc/user" not in rules


def test_only_a_subproject_does_without_the_dependencies_of_inspect(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("PKG_CONFIG_LIBDIR", str(tmp_path))
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.22)
        project(user C)
        add_subdirectory({PROJECT} grapnel)
        add_executable(user {PROJECT}/examples/count_allocations.c)
        target_link_libraries(user grapnel::grapnel)"""
    )
    assert "no grapnel::inspect" in configure(tmp_path / "parent", source=tmp_path)
    with pytest.raises(subprocess.CalledProcessError):
        configure(tmp_path / "alone", "GRAPNEL_PLUGINS=OFF", source=PROJECT)
    assert "libdw" in capfd.readouterr().err


def test_man_pages_name_every_command_and_function(grapnel, prefix):
    pages = {page.name: page.read_text() for page in prefix.glob("share/man/man?/*")}
    commands = re.findall(r"^  (\w+)  ", output_of(grapnel.path, "--help"), re.MULTILINE)
    programs = [path.name for path in prefix.glob("bin/*")]
    assert commands and {f"{name}.1" for name in programs + [f"grapnel-{name}" for name in commands]} <= pages.keys()
    for library in ("libgrapnel", "libgrapnel-inspect"):
        exported = re.findall(r"grapnel_\w+", output_of("nm", "-D", "--defined-only", *prefix.rglob(f"{library}.so")))
        assert exported and [name for name in exported if name not in pages[f"{library}.3"]] == []
        assert [name for name in exported if f"/{library}.3" not in pages.get(f"{name}.3", "")] == []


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


def test_fully_static_program_is_told_why_it_cannot_hook_or_track(prefix, tmp_path):
    source = """#include <grapnel/hook.h>
    #include <grapnel/threads.h>
    #include <stdio.h>
    int main(void) {
        static int (*next)(const char *);
        struct grapnel_error error; struct grapnel_hook_group *group; struct grapnel_threads *tracker;
        struct grapnel_hook hook = GRAPNEL_HOOK("puts", puts, &next);
        if (grapnel_hook_install(&hook, 1, &group, &error)) puts(error.message);
        if (grapnel_threads_start(NULL, &tracker, &error)) puts(error.message);
    }"""
    linking = [flag for flag in library_flags(prefix, "--static", "--cflags", "--libs") if "rpath" not in flag]
    output_of("gcc", "-static", "-xc", "-", "-o", tmp_path / "user", *linking, input=source)
    assert output_of(tmp_path / "user").count("statically linked") == 2


def test_allocation_example(prefix, tmp_path):
    source = PROJECT / "examples/count_allocations.c"
    output_of("gcc", source, "-o", tmp_path / "example", *library_flags(prefix, "--cflags", "--libs"))
    first, total = output_of(tmp_path / "example").splitlines()
    assert first.startswith("the first allocation") and int(total.split()[2]) > 1
