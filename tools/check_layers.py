"""Fails if a file under src/ includes a layer that it may not. docs/architecture.md gives the rule."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"

CORE = ["core/base", "core/arch", "core/image", "core/unwind", "core/layout"]
INSIDE = ["inside/hook", "inside/record", "inside/agent"]
OUTSIDE = [f"outside/{name}" for name in ("support", "symbols", "target", "control", "analysis", "report")]
DRIVER = ["compiler/rules", "compiler/driver"]
PLUGIN = [f"compiler/{name}" for name in ("rules", "source", "bridge", "pass", "machine", "ir", "plugin")]
# A layer may include itself, and those before it in its stack.
STACKS = [CORE + INSIDE, CORE + OUTSIDE + DRIVER + ["cli"], CORE + OUTSIDE[:2] + PLUGIN]


def layer_of(path: str) -> str:
    return next((layer for stack in STACKS for layer in stack if path.startswith(f"{layer}/")), "no layer")


def may_include(user: str, used: str) -> bool:
    return any(user in stack and used in stack[: stack.index(user) + 1] for stack in STACKS)


def problems() -> Iterator[str]:
    for file in sorted([*SOURCE.rglob("*.[chS]"), *SOURCE.rglob("*.cpp")]):
        path = str(file.relative_to(SOURCE))
        text = file.read_text()
        for header in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
            if not may_include(layer_of(path), layer_of(header)):
                yield f"src/{path}: {layer_of(path)} may not include {header}"
        if layer_of(path) in CORE + INSIDE and re.search(r"^#include <(stdio|stdlib|malloc)\.h>", text, re.MULTILINE):
            yield f"src/{path}: code that runs inside a host may use neither malloc nor stdio"


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or None)
