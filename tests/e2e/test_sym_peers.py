"""Names beside llvm-symbolizer's and addr2line's: in real binaries, and in one program built in every way."""

import itertools
import json
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from harness import PROGRAMS, need, output_of, require
from naming import LLVM_SYMBOLIZER, addresses_in, has_inlined_chain, lines_of, parse, run, symbolize, symbols_of

import real_binaries  # naming.py puts it on the path

FUNCTIONS = ("outer", "with_pointers", "with_callback", "main")


def source_of(frames):
    """Where no line is known, llvm-symbolizer takes the file from the symbol table."""
    return [(frame.file, frame.line) if frame.line else None for frame in frames]


def stem(symbol):
    """Without a version, or the suffix of a clone."""
    return symbol.partition("@")[0].partition(".llvm.")[0] if "$" in symbol else symbol.replace("@", ".").split(".")[0]


@pytest.mark.parametrize("name", real_binaries.NAMES)
def test_real_binary_agrees_with_llvm_symbolizer(grapnel, tmp_path, name):
    need("/usr/bin/rustc", "ld.gold")
    path = real_binaries.binary(name, tmp_path)
    require(path.exists(), f"the debug package of {name}")
    addresses = real_binaries.random_addresses(path, 100_000)
    places = defaultdict(set)
    for symbol, address, _ in symbols_of(path):
        places[stem(symbol)].add(address)

    ours = symbolize([grapnel.path, "sym"], path, addresses)
    assert sum(frames[0].line > 0 for frames in ours) > 70_000
    for address, mine, theirs in zip(addresses, ours, symbolize(LLVM_SYMBOLIZER, path, addresses)):
        assert source_of(mine) == source_of(theirs), hex(address)
        for my_call, their_call in zip(mine[:-1], theirs):
            # It cannot read the file into which dwz moved most of gold's names.
            is_from_dwz = name == "gold" and my_call.function != "??" and not their_call.function.startswith("_Z")
            assert my_call.function == their_call.function or is_from_dwz, hex(address)
        my_name, their_name = stem(mine[-1].function), stem(theirs[-1].function)
        assert my_name == their_name or places[my_name] & places[their_name], f"{address:#x}: they are not aliases"


def test_libc_functions_have_their_public_names(grapnel):
    libc = real_binaries.LIBRARIES / "libc.so.6"
    require(real_binaries.debug_file(libc).exists(), "libc6-dbg")
    exports = {stem(name): address for name, address, _ in symbols_of(libc, "-D")}
    names = ["malloc", "read", "puts", "pthread_create"]
    answers = symbolize([grapnel.path, "sym"], libc, [exports[name] + 1 for name in names])
    assert [frames[-1].function for frames in answers] == names
    assert answers[0][-1].file.endswith("malloc/malloc.c")


def assert_agrees(grapnel, path, reference=None, addresses=None):
    addresses = addresses or addresses_in(reference or path, *FUNCTIONS)
    ours = symbolize([grapnel.path, "sym"], path, addresses)
    assert has_inlined_chain(ours)
    assert ours == symbolize(LLVM_SYMBOLIZER, reference or path, addresses)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "flags",
    [
        *(f"-gdwarf-{version}" for version in (2, 3, 4, 5)),
        "-O0",
        "-fdebug-types-section",
        "-gdwarf-5 -gdwarf64",
        "-gdwarf-4 -ffunction-sections",
        "-gdwarf-5 -ffunction-sections",
        "-flto -rdynamic",
        "-fuse-ld=lld -no-pie",
        "-fuse-ld=mold",
    ],
)
def test_every_kind_of_build(grapnel, compiled, compiler, flags):
    linker = ["-fuse-ld=lld"] if compiler == "clang" and "lto" in flags else []
    assert_agrees(grapnel, compiled("inlined.c", *flags.split(), *linker, compiler=compiler))


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(grapnel, compiled, tmp_path, method):
    output_of("objcopy", f"--compress-debug-sections={method}", compiled("inlined.c"), tmp_path / "packed")
    assert b"innermost" not in (tmp_path / "packed").read_bytes()
    assert_agrees(grapnel, tmp_path / "packed", compiled("inlined.c"))


def test_split_dwarf_with_type_units(grapnel, compiled):
    assert_agrees(grapnel, compiled("inlined.c", "-gsplit-dwarf", "-fdebug-types-section"), compiled("inlined.c"))


SPLIT_BUILDS = set(itertools.product(["gcc", "clang"], [4, 5], ["dwo", "moved", "dwp"]))


# Neither llvm-dwp 19 nor binutils 2.40's dwp can package gcc's DWARF 5.
@pytest.mark.parametrize("compiler, version, form", sorted(SPLIT_BUILDS - {("gcc", 5, "dwp")}))
def test_split_dwarf(grapnel, compiled, tmp_path, compiler, version, form):
    need(compiler, "llvm-dwp-19")
    flags = [f"-gdwarf-{version}", "-ffunction-sections"]
    build = tmp_path / "build"
    build.mkdir()
    # The first unit moves the second's share of each section off zero.
    for name, renames in ("first", [f"-D{name}=other_{name}" for name in (*FUNCTIONS, "sink")]), ("second", []):
        sources = [*renames, "-c", PROGRAMS / "inlined.c", "-o", f"{name}.o"]
        output_of(compiler, "-O2", *flags, "-gsplit-dwarf", *sources, cwd=build)
        output_of(compiler, "-O2", *flags, *sources[:-1], f"{name}-whole.o", cwd=build)
    output_of(compiler, "first.o", "second.o", "-o", "split", cwd=build)
    output_of(compiler, "first-whole.o", "second-whole.o", "-o", "whole", cwd=build)
    if form == "dwp":
        output_of("llvm-dwp-19", "first.dwo", "second.dwo", "-o", "split.dwp", cwd=build)
        for part in build.glob("*.dwo"):
            part.unlink()
    if form == "moved":
        build = build.rename(tmp_path / "elsewhere")
    assert_agrees(grapnel, build / "split", build / "whole")


def test_dwo_of_many_units_is_opened_once(grapnel, tmp_path):
    need("clang", "ld.lld")
    names = [f"function_{number}" for number in range(4)]
    for name in names:
        source = f"static int part(int a) {{ return a * a; }}\nint {name}(int a) {{ return part(a) + 1; }}\n"
        (tmp_path / f"{name}.c").write_text(source)
    flags = ["-O2", "-g", "-gsplit-dwarf", "-flto", "-fuse-ld=lld", "-shared", "-o", tmp_path / "library"]
    output_of("clang", *flags, *(f"{name}.c" for name in names), cwd=tmp_path)
    addresses = addresses_in(tmp_path / "library", *names)
    expected = symbolize(LLVM_SYMBOLIZER, tmp_path / "library", addresses)
    assert {frames[-1].function for frames in expected if frames[0].function == "part"} == set(names)

    command = [grapnel.path, "sym", "-afie", tmp_path / "library"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as tool:
        print(lines_of(addresses), end="", file=tool.stdin, flush=True)
        answers = "".join(tool.stdout.readline() for frames in expected for _ in range(1 + 2 * len(frames)))
        mappings = Path(f"/proc/{tool.pid}/maps").read_text()
    assert parse(answers) == expected and mappings.count(".dwo\n") == 1


@pytest.mark.parametrize("flags", [["-r"], [], ["--dwarf-5", "-r"]])
def test_dwz_supplement(grapnel, compiled, tmp_path, flags):
    need("dwz")
    twins = [shutil.copy(compiled("inlined.c"), tmp_path / name) for name in ("one", "two")]
    output_of("dwz", *flags, "-m", tmp_path / "shared", *twins)
    assert b"innermost" not in twins[0].read_bytes()
    assert_agrees(grapnel, twins[0], compiled("inlined.c"))


@pytest.mark.parametrize(
    "target, linker",
    [
        *((cpu, "ld.lld") for cpu in ("aarch64", "aarch64_be", "i386", "thumbv7", "mips", "powerpc", "powerpc64le")),
        ("riscv64", "riscv64-linux-gnu-ld"),
        ("s390x", "s390x-linux-gnu-ld"),
    ],
)
def test_other_cpus(grapnel, tmp_path, target, linker):
    need("clang", linker)
    compile = ["clang", f"--target={target}-linux-gnu", "-gdwarf-4", "-O2", "-c", PROGRAMS / "inlined.c"]
    output_of(*compile, "-o", tmp_path / "code.o")
    output_of(linker, "--discard-all", "-e", "main", tmp_path / "code.o", "-o", tmp_path / "program")
    addresses = [address - (target == "thumbv7") for address in addresses_in(tmp_path / "program", *FUNCTIONS)]
    assert_agrees(grapnel, tmp_path / "program", addresses=addresses)


def test_object_file(grapnel, compiled):
    path = compiled("inlined.c", "-c")
    assert_agrees(grapnel, path, addresses=addresses_in(path, "outer", "with_pointers"))
    for section in ".text.startup", ".text":
        question = ["-fipe", path, "-j", section, "0", "4", "ffff"]
        assert output_of(grapnel.path, "sym", *question) == output_of("addr2line", *question)


@pytest.mark.parametrize("flag", ["-O2", "-ffunction-sections"])
def test_object_file_has_offsets_in_sections(grapnel, compiled, flag):
    path = compiled("inlined.c", "-c", "-gdwarf-4", flag)
    symbols = re.findall(r"^(\w{16}) .{6}[FO] (\.\S+)\t\w+ (\w+)$", output_of("objdump", "-t", path), re.MULTILINE)
    found = json.loads(output_of(grapnel.path, "sym", "-e", path, "--search", "*", "--format=json"))["symbols"]
    assert {(f"{int(s['address'], 16):016x}", s["section"], s["symbol"]) for s in found} == set(symbols)
    for offset, section, name in (symbol for symbol in symbols if symbol[2] in FUNCTIONS):
        question = ["-afpe", path, "-j", section, name]
        expected = output_of("addr2line", *question[:-1], offset)
        assert output_of(grapnel.path, "sym", *question) == expected
        assert output_of(grapnel.path, "sym", "-afpe", path, name) == expected
        listed = output_of(grapnel.path, "sym", *question[:-1], "--search", "*").splitlines()
        assert f"0x{offset} {name}" in (line.partition("(")[0] for line in listed)
        assert all(line.endswith(f" in {section}") for line in listed)
    question = ["-fpe", path, "8"]  # at 0, addr2line 2.40 gives a line of no function
    assert output_of(grapnel.path, "sym", *question) == output_of("addr2line", *question)


@pytest.mark.parametrize("target", ["mips-linux-gnu", "mips64el-linux-gnuabi64", "bpf"])
def test_object_file_has_lines_or_a_reason(grapnel, tmp_path, target):
    """Which it is depends on the version of libdw."""
    need("clang")
    output_of("clang", f"--target={target}", "-g", "-c", "-xc", "-", "-o", tmp_path / "a.o", input="void f(void) {}")
    result = run(grapnel.path, "sym", "-fe", tmp_path / "a.o", "0")
    name, place = result.stdout.splitlines()
    assert name == "f" and place.endswith(":1") != ("cannot be relocated" in result.stderr)


def test_label_does_not_name_the_stripped_function_after_it(grapnel, tmp_path):
    (tmp_path / "a.s").write_text(".globl stub; stub: ret\n")
    (tmp_path / "b.c").write_text("static int helper(void) { return 3; }\nint entry(void) { return helper(); }\n")
    output_of("gcc", "-g", "-shared", "-nostdlib", "a.s", "b.c", "-o", "whole", cwd=tmp_path)
    output_of("objcopy", "--strip-symbol=helper", "whole", "stripped", cwd=tmp_path)
    answers = symbolize([grapnel.path, "sym"], tmp_path / "stripped", addresses_in(tmp_path / "whole", "helper"))
    assert {(frame.function, frame.line) for (frame,) in answers} == {("helper", 1)}


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("vectors", [0, 16])
def test_firmware_at_address_zero(grapnel, tmp_path, linker, version, vectors):
    """The discarded functions lie over the kept ones, or over a table of vectors before them."""
    sizes = {"tiny": 1, "huge": 300, "first": 20, "medium": 30, "second": 40}
    lines = [f'void {name}(void) {{ __asm__(".skip {size}"); }}\n' for name, size in sizes.items()]
    (tmp_path / "code.c").write_text("".join(lines))
    (tmp_path / "layout").write_text(
        f"SECTIONS {{ .text 0 : {{ . += {vectors}; KEEP(*(.text.first .text.second)) }} }}"
    )
    flags = [f"-gdwarf-{version}", f"-fuse-ld={linker}", "-ffunction-sections", "-Wl,--gc-sections,--build-id=none"]
    output_of(
        "gcc",
        *flags,
        "-fno-asynchronous-unwind-tables",
        "-static",
        "-nostdlib",
        "-efirst",
        "-Tlayout",
        "code.c",
        "-o",
        "code",
        cwd=tmp_path,
    )
    expected = [("??", 0)] * 400
    for name, line in ("first", 3), ("second", 5):
        for address in addresses_in(tmp_path / "code", name):
            expected[address] = (name, line)
    assert expected.index(("first", 3)) == vectors
    answers = symbolize([grapnel.path, "sym"], tmp_path / "code", range(400))
    assert [(frame.function, frame.line) for (frame,) in answers] == expected


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("version", [4, 5])
def test_discarded_code_names_nothing(grapnel, tmp_path, linker, version):
    """Its DWARF stays behind at about address 0, and is long enough to reach the code that was kept."""
    source = tmp_path / "program.c"
    source.write_text('void dropped(void) { __asm__(".skip 30000"); }\nint main(void) { return 0; }\n')
    flags = [f"-gdwarf-{version}", f"-fuse-ld={linker}", "-ffunction-sections", "-Wl,--gc-sections"]
    output_of("gcc", *flags, source, "-o", tmp_path / "program")
    answers = symbolize([grapnel.path, "sym"], tmp_path / "program", range(30_000))
    assert {(frames[0].function, frames[0].line) for frames in answers if frames[0].line} == {("main", 2)}


@pytest.mark.parametrize("flags", ["", "-a", "-f", "-i", "-fp", "-afiCp", "-afis", "-ips", "--functions --demangle"])
@pytest.mark.parametrize("source, compiler", [("inlined.c", "gcc"), ("threads.cpp", "g++")])
def test_text_is_addr2lines(prefix, compiled, source, compiler, flags):
    # addr2line 2.40 gets DWARF 5's file numbers wrong, and names an inlined C++ function with no linkage name after
    # the function around it.
    path = compiled(source, "-gdwarf-4", *(["-O0"] if compiler == "g++" else []), compiler=compiler)
    code = real_binaries.code_range(path)
    places = [(start, size) for _, start, size in symbols_of(path) if start in code]
    questions = lines_of(
        [0, *(start + offset for start, size in places for offset in range(max(size, 1))), 2**64 - 1]
    )
    ours, theirs = (
        output_of(tool, *flags.split(), "-e", path, input=questions).splitlines()
        for tool in (prefix / "bin/grapnel-addr2line", "addr2line")
    )
    assert ours == theirs
