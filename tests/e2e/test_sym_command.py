"""`grapnel sym` as people and programs use it: its input, its formats, its search and its errors."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import PROGRAMS, need, output_of
from naming import INLINED_CHAIN, addresses_in, lines_of, parse, run, symbols_of

import real_binaries  # naming.py puts it on the path


@pytest.fixture
def app(compiled):
    return compiled("inlined.c")


@pytest.fixture
def sym(grapnel, tmp_path):
    return lambda *arguments, **options: run(grapnel.path, "sym", *arguments, cwd=tmp_path, **options)


def test_each_line_is_answered_before_the_next(prefix, app):
    """As perf drives addr2line: a comma after each address marks the end of its answer."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([prefix / "bin/grapnel-addr2line", "-e", app, "-f"], text=True, **pipes) as tool:
        for name in "outer", "main":
            print(f"{addresses_in(app, name)[-1]:016x}\n,", file=tool.stdin, flush=True)
            lines = [tool.stdout.readline() for _ in range(4)]
            assert [lines[0], *lines[2:]] == [f"{name}\n", "??\n", "??:0\n"]
        assert (tool.communicate(), tool.returncode) == (("", ""), 0)


def test_sanitizer_names_its_report_through_grapnel(prefix, tmp_path):
    source = tmp_path / "overflow.c"
    source.write_text("#include <stdlib.h>\nint main(void) {\n  char *p = malloc(1);\n  return p[1];\n}\n")
    output_of("clang", "-g", "-fsanitize=address", source, "-o", tmp_path / "overflow")
    (tmp_path / "addr2line").symlink_to(prefix / "bin/grapnel-addr2line")
    report = run(tmp_path / "overflow", env={"ASAN_SYMBOLIZER_PATH": tmp_path / "addr2line"}).stderr
    assert re.search(rf"#0 0x\w+ in main {source}:4\n", report)


def test_spellings_of_an_address(sym, app):
    start, *_, last = addresses_in(app, "outer")
    spellings = [f"{last:x}", f"0X{last:X}", f" \t{last:#x}  ", f"{last:#030x}", f"00000000`{last:08x}"]
    spellings += [f"outer+{last - start}", f"outer + {last - start:#x}", f"outer+{last - start:#x}/0x99"]
    expected = f"{last:#018x}: outer at inlined.c"
    for result in sym("-afpse", app, *spellings), sym("-afpse", app, input="\ufeff" + "\r\n".join(spellings)):
        assert [line[: len(expected)] for line in result.stdout.splitlines()] == [expected] * len(spellings)
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    "line", ["0x12g", "0x", "-1", "1 2", "1" + "0" * 16, "no_such+4", "main+x", "1\0002", "\x1b[2J"]
)
def test_bad_line_is_reported_and_keeps_its_place(sym, app, line):
    result = sym("-fe", app, input=f"{line}\nmain\n")
    assert (result.returncode, result.stdout.splitlines()[:3]) == (1, ["??", "??:0", "main"])
    assert "is neither an address nor a symbol" in result.stderr and "\x1b" not in result.stderr


def test_arguments_from_a_file(sym, app, tmp_path):
    (tmp_path / "arguments").write_text(f"-f -e {app}\nmain\n")
    assert sym("@arguments").stdout.splitlines()[0] == "main"


def test_terminal_is_told_why_there_are_no_lines(grapnel, compiled):
    ours, theirs = os.openpty()
    subprocess.run([grapnel.path, "sym", "-e", compiled("inlined.c", "-g0"), "main"], stderr=theirs, check=True)
    os.close(theirs)
    with open(ours) as terminal:
        assert "has no debug info" in terminal.readline()


def test_json(sym, app, tmp_path):
    addresses = addresses_in(app, "outer")
    assert sym("-e", app, "-o", "names.json", input=lines_of([*addresses, 0]) + "\n").returncode == 0
    report = json.loads((tmp_path / "names.json").read_text())
    assert (report["version"], report["warnings"]) == (1, [])
    assert [result["address"] for result in report["results"]] == [hex(address) for address in [*addresses, 0]]
    deepest = next(r for r in report["results"] if len(r["frames"]) == 3 and r["frames"][0]["line"])
    address = deepest["address"]
    assert deepest["frames"] == [
        {
            **{"address": address, "module": str(app), "module_offset": address},
            **{"build_id": real_binaries.build_id(app), "function": name, "symbol": name},
            "function_offset": hex(int(address, 16) - addresses[0]) if name == "outer" else None,
            **{"file": str(PROGRAMS / "inlined.c"), "line": line, "inlined": name != "outer"},
        }
        for name, line in INLINED_CHAIN
    ]
    (unknown,) = report["results"][-1]["frames"]
    assert (unknown["function"], unknown["file"], unknown["line"]) == (None, None, None)


def test_names_stay_text(sym, app, tmp_path):
    hostile = b'a"\\\x1b[2J\xff'
    output_of("objcopy", "--strip-debug", b"--redefine-sym=outer=" + hostile, app, tmp_path / "odd")
    address = hex(addresses_in(app, "outer")[0])
    assert sym("-fe", "odd", address).stdout.splitlines()[0] == 'a"\\\\x1b[2J\\xff'
    (result,) = json.loads(sym("-e", "odd", "--format", "json", address).stdout)["results"]
    assert result["frames"][0]["function"] == hostile.decode(errors="replace")


@pytest.mark.parametrize(
    "symbol, name",
    [
        ("_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1c", "_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1c"),  # 62 ** 10 lifetimes
        ("_RNvCsaFGbcdef_4demo10CFGBuilder", "demo::CFGBuilder"),
    ],
)
def test_rust_name_cannot_hang_the_demangler(sym, compiled, symbol, name):
    assert sym("-fCe", compiled("inlined.c", f"-Douter={symbol}"), symbol).stdout.splitlines()[0] == name


@pytest.mark.parametrize("cpu", ["aarch64", "riscv64"])
def test_assembly(sym, tmp_path, cpu):
    """Their assemblers add mapping symbols, and are told to keep local labels."""
    need(f"{cpu}-linux-gnu-as")
    (tmp_path / "code.s").write_text(
        """.globl untyped
        untyped: nop; .Lloop: nop; .word 1; nop
        sized: nop; inner: nop; .size sized, 8
        nop
        sizeless: nop
        .type table, %object; table: .word 2, 3; .size table, 8
        """
    )
    output_of(f"{cpu}-linux-gnu-as", "-L", "code.s", "-o", "code.o", cwd=tmp_path)
    output_of(f"{cpu}-linux-gnu-ld", "--discard-none", "-Ttext=0", "-e0", "code.o", "-o", "code", cwd=tmp_path)
    expected = [*["untyped"] * 4, "sized", "sized", "??", "sizeless", "??", "??"]
    for options, first in ([], 0), (["--return-addresses"], 4):
        answers = parse(sym(*options, "-afe", "code", input=lines_of(range(first, first + 40, 4))).stdout)
        assert [frame.function for (frame,) in answers] == expected


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust_names(sym, tmp_path, flags):
    need("rustc")
    source = 'mod pool { #[inline(never)] pub fn grow(a: &str, b: u32) { println!("{a}{b}") } }\n'
    output_of(
        "rustc", "-g", *flags, "--crate-name=demo", "-", input=source + 'fn main() { pool::grow("", 1) }', cwd=tmp_path
    )
    address, signature = sym("-e", "demo", "--search", "demo::pool::*").stdout.strip().split(" ", 1)
    assert signature == "demo::pool::grow(&str, u32)"
    assert sym("-fCe", "demo", address).stdout.splitlines()[0] == "demo::pool::grow"


@pytest.mark.parametrize("compiler, flag", [("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-gsplit-dwarf")])
def test_search_gives_parameter_types(sym, compiled, compiler, flag):
    path = compiled("inlined.c", flag, compiler=compiler)
    places = {name: address for name, address, _ in symbols_of(path)}
    declarations = [
        "with_pointers(struct pool *, const char * const *, length, ...)",
        "with_callback(int (*)(const void *, enum colour), char (*)[4])",
        "main(void)",
    ]
    expected = sorted(f"{places[text.partition('(')[0]]:#018x} {text}" for text in declarations)
    assert sym("-e", path, "--search", "inlined!re:^(with_|main$)").stdout.splitlines() == expected
    assert sym("-e", path, "--search", "libc!main").returncode == 1


def test_search_marks_what_is_no_function(sym, compiled):
    path = compiled("inlined.c", "-Wl,--defsym=sink_limit=0x40")
    assert [line[19:] for line in sym("-e", path, "--search", "sink*").stdout.splitlines()] == [
        "sink_limit (absolute)",
        "sink (data)",
    ]
    limit, _ = json.loads(sym("-e", path, "--search", "sink*", "--format=json").stdout)["symbols"]
    assert (limit["name"], limit["address"], limit["kind"]) == ("sink_limit", "0x40", "absolute")


def test_search_of_cpp_agrees_with_nm(sym):
    library = real_binaries.LIBRARIES / "libstdc++.so.6"
    listed = output_of("nm", "-DC", "--defined-only", "--without-symbol-versions", library).splitlines()
    for pattern, start in ("std::thread::*", "std::thread::"), ("std::locale::operator==", "std::locale::operator=="):
        expected = {f"0x{line[:16]} {line[19:]}" for line in listed if line[19:].startswith(start)}
        assert expected and set(sym("-e", library, "--search", pattern).stdout.splitlines()) == expected


@pytest.mark.parametrize(
    "pattern", ["re:^[^!]*uter$", "[a!o]uter", "re:^[[:alpha:]!]uter", "re:^(x!|outer)", "in*![]!o]uter"]
)
def test_exclamation_mark_inside_a_pattern(sym, app, pattern):
    assert [line[19:24] for line in sym("-e", app, "--search", pattern).stdout.splitlines()] == ["outer"]


@pytest.mark.parametrize(
    "pattern, hint",
    [("main(void)", "leave out the parameters"), ("other!main", "the file's name"), ("mai", "whole name")],
)
def test_search_says_why_it_found_nothing(sym, app, pattern, hint):
    result = sym("-e", app, "--search", pattern)
    assert result.returncode == 1 and hint in result.stderr


def test_names_can_be_given_as_search_prints_them(sym, tmp_path):
    source = """namespace n { struct A { ~A(); int operator+(int); }; A::~A() {} int A::operator+(int a) { return a; } }
    void twin(int) {} void twin(char) {} void single(int) {} extern "C" void plain(int) {}"""
    output_of("g++", "-g", "-shared", "-xc++", "-", "-o", tmp_path / "library", input=source)
    places = {name: address for name, address, _ in symbols_of(tmp_path / "library")}
    expected = {
        "n::A::~A": places["_ZN1n1AD1Ev"],
        "n::A::operator+": places["_ZN1n1AplEi"],
        "n::A::operator+(int)+4": places["_ZN1n1AplEi"] + 4,
        "twin(char)": places["_Z4twinc"],
        "plain(int)": places["plain"],
    }
    assert sym("-ae", "library", *expected).stdout.splitlines()[::2] == [f"{a:#018x}" for a in expected.values()]
    assert "neither an address nor a symbol" in sym("-e", "library", "single(char)").stderr
    result = sym("-e", "library", "twin")
    assert result.returncode == 1 and "_Z4twinc" in result.stderr and "_Z4twini" in result.stderr


def test_version_names_the_command(sym, prefix):
    assert sym("-v").stdout == output_of(prefix / "bin/grapnel", "--version")
    assert output_of(prefix / "bin/grapnel-addr2line", "-v").startswith("grapnel-addr2line ")


def test_perf_map(sym, tmp_path):
    lines = ["1000 100 LazyCompile:*old a@b.js:1", "0x0000000000001040 0X20  int App.run(int) ", "nonsense", ""]
    (tmp_path / "perf-7.map").write_text("\r\n".join(lines))
    result = sym("-fCe", "perf-7.map", "fff", "1000", "1040", "1060", "1100")
    old, new = "LazyCompile:*old a@b.js:1", "int App.run(int)"
    assert result.stdout.splitlines()[::2] == ["??", old, new, old, "??"]
    assert "line 3 is not `START SIZE NAME`" in result.stderr


def test_threads_names_jit_frames_from_the_perf_map(grapnel, compiled):
    process = grapnel.watch(compiled("generated_code.c")).process
    os.unlink(f"/tmp/perf-{process['pid']}.map")
    (site,) = process["sites"]
    assert [(frame["function"], frame["module"]) for frame in site["stack"]][1] == ("jit code", None)


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["-e", "missing"], 1, "cannot read missing: No such file"),
        (["-e", "."], 1, "Is a directory"),
        (["-e", "/dev/null"], 1, "not a regular file"),
        (["-e", "text"], 1, "it is not an ELF file"),
        (["-e", "text.map"], 1, "neither an ELF file nor a perf map"),
        (["-e", "half"], 1, "cut short"),
        (["-e", "app", "-j", ".nowhere"], 1, "has no section .nowhere"),
        (["-e", "app", "--search", "re:("], 2, "bad pattern"),
        (["-e", "app", "-o", "app"], 2, "cannot write app"),
        (["-e", "app", "--format", "xml"], 2, "no format 'xml'"),
        (["-e", "app", "-fz"], 2, "unknown option -z"),
        (["-e"], 2, "-e needs a value"),
        ([], 2, "no file to read"),
    ],
)
def test_errors(sym, app, tmp_path, arguments, status, message):
    shutil.copy(app, tmp_path / "app")
    (tmp_path / "half").write_bytes(app.read_bytes()[:9000])
    for name in "text", "text.map":
        (tmp_path / name).write_text("some text\n")
    result = sym(*arguments, input="0\n")
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


@pytest.mark.parametrize("section", ["info", "abbrev", "line", "str", "rnglists"])
def test_damaged_section_gives_a_partial_answer_and_a_reason(sym, compiled, tmp_path, section):
    app = compiled("inlined.c", "-ffunction-sections", compiler="clang")
    (tmp_path / "junk").write_bytes(b"\xfe" * 9)
    output_of("objcopy", "--update-section", f".debug_{section}={tmp_path}/junk", app, tmp_path / "damaged")
    result = sym("-e", "damaged", "--format", "json", input=lines_of(addresses_in(app, "outer")))
    report = json.loads(result.stdout)
    assert {result["frames"][-1]["function"] for result in report["results"]} == {"outer"}
    assert result.returncode == 0 and "is damaged" in report["warnings"][0] and "is damaged" in result.stderr


def test_full_disk_is_an_error(grapnel, app):
    with open("/dev/full", "w") as full:
        result = subprocess.run([grapnel.path, "sym", "-e", app, "0"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "No space left" in result.stderr


def test_help_and_man_page_list_the_same_options(sym, prefix):
    page = (prefix / "share/man/man1/grapnel-sym.1").read_text().replace("\\-", "-")
    assert set(re.findall(r"--\w[\w-]+", sym("--help").stdout)) == set(re.findall(r"--\w[\w-]+", page))
