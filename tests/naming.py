"""Runs `grapnel sym` and its peers, and reads their answers."""

import re
import subprocess
from typing import NamedTuple

from harness import TIMEOUT, marked_line, need, output_of


LLVM_SYMBOLIZER = ("llvm-symbolizer-19", "--no-demangle", "--output-style=GNU", "--no-debuginfod")
INLINED_CHAIN = [(name, marked_line("inlined.c", name)) for name in ("innermost", "middle", "outer")]


class Frame(NamedTuple):
    function: str
    file: str
    line: int


def run(*command, **options):
    return subprocess.run(command, text=True, capture_output=True, timeout=TIMEOUT, **options)


def lines_of(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def parse(text):
    """The output of -afi, as a list of frames for each address."""
    answers = []
    lines = iter(text.splitlines())
    for line in lines:
        if line.startswith("0x"):
            answers.append([])
        else:
            file, _, number = next(lines).partition(" (discriminator")[0].rpartition(":")
            answers[-1].append(Frame(line, file, int(number.replace("?", "0"))))
    return answers


def symbolize(tool, path, addresses, **options):
    need(tool[0])
    answers = parse(output_of(*tool, "-a", "-f", "-i", "-e", path, input=lines_of(addresses), **options))
    assert len(answers) == len(addresses)
    return answers


def symbols_of(path, *flags):
    """Name, address and size of each symbol that nm lists."""
    found = re.findall(r"^(\S+) \w (\w+) ?(\w*)$", output_of("nm", "-P", "--defined-only", *flags, path), re.MULTILINE)
    return [(name, int(address, 16), int(size or "0", 16)) for name, address, size in found]


def addresses_in(path, *functions):
    places = [range(start, start + size) for name, start, size in symbols_of(path) if name in functions]
    assert len(places) == len(functions)
    return [address for place in places for address in place]


def has_inlined_chain(answers):
    """Whether some address of inlined.c has all three of its frames."""
    return INLINED_CHAIN in ([(frame.function, frame.line) for frame in frames] for frames in answers)
