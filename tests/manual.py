"""Reads the examples out of the README, the docs and the man pages."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for pattern in ("*.md", "docs/*.md", "man/*.scd")
    for path in sorted(ROOT.glob(pattern))
}
PROMPT = "grapnel> "
UNITS = "ns|us|ms|s|min|h|days?|bytes|[KMG]iB"


@dataclass
class Example:
    command: str
    stdin: str = ""
    output: str = ""


def blocks(page, *languages):
    """A block with no language holds commands; in a man page, only under EXAMPLES."""
    text = PAGES[page]
    if page.startswith("man/"):
        text = "".join(re.findall(r"^# EXAMPLES?\n(.*?)^# ", text, re.M | re.S)).replace("\\\\", "\\")
    return [body for language, body in re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S) if language in languages]


def examples(page):
    for block in blocks(page, "", "sh", "console"):
        block = block.replace("\\\n", " ")
        if not block.startswith("$ "):
            yield from map(Example, filter(None, re.sub(r"\n +", " ", block).splitlines()))
            continue
        for command, *lines in map(str.splitlines, re.split(r"^\$ ", block, flags=re.M)[1:]):
            typed = "".join(line.removeprefix(PROMPT) + "\n" for line in lines if line.startswith(PROMPT))
            yield Example(command, typed, "\n".join(line for line in lines if not line.startswith((PROMPT, "…"))))


def mentions(page):
    """What stands between backticks in the text."""
    return re.findall(r"`([^`\n]+)`", re.sub(r"^```.*?^```", "", PAGES[page], flags=re.M | re.S))


def shape(line):
    """Its plain words, without what depends on the run, the machine or the program."""
    line = re.sub(r'"[^"]*"|\([^()]*\)|(?<=sleeping in )\w+', "", line)
    line = re.sub(r"(about|, of|^  threads|^  through|^  fix) .*", r"\1", line)
    words = [
        "FRAME" if "!" in word else "PLACE" if re.search(r"\w:\d+$", word) else word.rstrip(",:;").removesuffix("s")
        for word in line.split()
        if re.search(r"!|\w:\d+$", word) or not re.fullmatch(rf".*[\d/].*|[a-f]+|({UNITS})[,:]?", word)
    ]
    return " ".join(filter(None, words))


def c_files(block):
    """By name, where comments name them. Statements that stand outside any function are put into one."""
    names_and_texts = re.split(r"^/\* (\w+\.[ch]) \*/\n", block.replace("\n...\n", "\n"), flags=re.M)
    if names_and_texts[1:]:
        return dict(zip(names_and_texts[1::2], names_and_texts[2::2]))
    outside, inside = "", ""
    for piece in re.findall(r"^\w.*\)\n{\n(?s:.*?)^}\n|.*\n", names_and_texts[0], re.M):
        if re.match(r"static |#|.*\)\n{|\w[\w ]* \*?\w+\(.*\);", piece):
            outside += piece
        else:
            inside += piece
    return {"example.c": f"{outside}void example(void)\n{{\n{inside}}}\n"}
