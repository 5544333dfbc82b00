"""Describes the libraries' ABI, a fact on each line. `abi.py BUILD` adds the new facts to tests/abi.txt.

A program that was built against an earlier release relies on every line of that file, so none may change or go."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

PROJECT = Path(__file__).resolve().parent.parent
PROMISED = PROJECT / "tests/abi.txt"


def output_of(*command: str | Path, source: str = "") -> str:
    return subprocess.run(command, input=source, check=True, text=True, stdout=subprocess.PIPE).stdout


class Corpus:
    """What abidw reads from a library's debug info."""

    def __init__(self, library: Path) -> None:
        self.root = ElementTree.fromstring(output_of("abidw", "--load-all-types", library))
        self.types = {element.get("id"): element for element in self.root.iterfind(".//*[@id]")}

    def type_of(self, user: ElementTree.Element) -> str:
        used = self.types[user.get("type-id")]
        match used.tag:
            case "pointer-type-def":
                return f"{self.type_of(used)} *"
            case "qualified-type-def":
                return f"{self.type_of(used)} const" if used.get("const") else self.type_of(used)
            case "array-type-def":
                return self.type_of(used) + "".join(f"[{bound.get('length')}]" for bound in used)
            case "function-type":
                return self.signature(used)
            case _:
                return used.attrib["name"]

    def signature(self, function: ElementTree.Element) -> str:
        *parameters, result = ("..." if part.get("is-variadic") else self.type_of(part) for part in function)
        return f"{result} ({', '.join(parameters)})"

    def public(self, tag: str) -> Iterator[tuple[str, ElementTree.Element]]:
        for element in self.root.iter(tag):
            if (name := element.attrib["name"]).startswith("grapnel_"):
                yield name, element


def exports(build: Path) -> dict[str, str]:
    """Each function, and how a program asks the loader for it."""
    return {
        symbol.partition("@")[0]: f"{library.name} {symbol}"
        for library in build.glob("lib/libgrapnel*.so.?")
        for symbol in output_of("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
        if symbol.startswith("grapnel_")
    }


def types(corpus: Corpus) -> Iterator[str]:
    for name, struct in corpus.public("class-decl"):
        fields = [(int(member.attrib["layout-offset-in-bits"]) // 8, member[0]) for member in struct]
        for offset, field in fields:
            yield f"struct {name} +{offset:03} {field.get('name')}: {corpus.type_of(field)}"
        # One that begins with its size may grow at the end.
        if fields and fields[0][1].get("name") != "size":
            yield f"struct {name} size {int(struct.attrib['size-in-bits']) // 8}"
    for name, enum in corpus.public("enum-decl"):
        yield from (f"enum {name} {item.get('value')} {item.get('name')}" for item in enum.iter("enumerator"))
    for name, typedef in corpus.public("typedef-decl"):
        yield f"typedef {name}: {corpus.type_of(typedef)}"


def describe(build: Path, include: Path = PROJECT / "include") -> set[str]:
    """The types come from the headers, as they do for a user; some functions are written in assembly."""
    exported = exports(build)
    # instrument.h declares no type, and needs LLVM's headers.
    lines = [f'#include "{header}"' for header in sorted(include.glob("grapnel/*.h")) if header.name != "instrument.h"]
    source = "\n".join([*lines, *(f"__typeof__({name}) *{name}_pointer;" for name in exported)])
    gcc = ["gcc", f"-I{include}", "-xc", "-"]
    with tempfile.TemporaryDirectory() as scratch:
        probe = Path(scratch, "probe.so")
        output_of(*gcc, "-g", "-fno-eliminate-unused-debug-types", "-shared", "-o", probe, source=source)
        corpus = Corpus(probe)
    pointers = {name: corpus.type_of(pointer) for name, pointer in corpus.public("var-decl")}
    functions = (f"{symbol}: {pointers[f'{name}_pointer'].removesuffix(' *')}" for name, symbol in exported.items())
    macros = output_of(*gcc, "-E", "-dM", source=source)
    return {*functions, *types(corpus), *re.findall(r"^#(define GRAPNEL_\w+ \d\w*)$", macros, re.MULTILINE)}


def promised() -> set[str]:
    return set(PROMISED.read_text().splitlines())


if __name__ == "__main__":
    PROMISED.write_text("".join(f"{fact}\n" for fact in sorted(promised() | describe(Path(sys.argv[1])))))
