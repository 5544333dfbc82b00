"""Drives `grapnel cc`, and runs what it builds."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import PROGRAMS, TIMEOUT, need, require

SOURCES = PROGRAMS / "cc"
MAJORS = [14, 19]
EMULATORS = {
    "x86_64": [],
    "aarch64": ["qemu-aarch64", "-cpu", "max"],
    "riscv64": ["qemu-riscv64", "-cpu", "rv64,v=true,vext_spec=v1.0"],
}


def rule_options(*rules):
    return [word for rule in rules for word in ("--rule", rule)]


def for_cpu(cpu):
    need(f"{cpu}-linux-gnu-gcc", *EMULATORS[cpu][:1])
    return [f"--target={cpu}-linux-gnu", "-static", "-funwind-tables"]


@dataclass
class Compiler:
    grapnel: Path
    directory: Path
    major: int

    @property
    def clang(self):
        need(f"clang-{self.major}", f"llvm-config-{self.major}")
        return f"clang-{self.major}"

    @property
    def plugin(self):
        (path,) = self.grapnel.parent.parent.glob(f"**/grapnel-llvm-{self.major}.so")
        return path

    def need_source_plugin(self):
        require(self.plugin.with_name(f"grapnel-clang-{self.major}.so").exists(), f"libclang-{self.major}-dev")

    def call(self, *command, status=0, timeout=TIMEOUT, **options):
        done = subprocess.run(command, cwd=self.directory, text=True, capture_output=True, timeout=timeout, **options)
        assert done.returncode == status, done.stderr
        return done

    def cc(self, options, *arguments, **more):
        return self.call(self.grapnel, "cc", *options, "--", self.clang, *arguments, **more)

    def build(self, options, source, *flags, callees="print.c", **more):
        """Makes ./app, checking the IR after the passes; gives the compiler's stderr."""
        language = ["--driver-mode=g++"] if source.endswith(".cpp") else []
        checks = ["-fverify-intermediate-code"] if self.major > 14 else []
        options = [*options, "--with", SOURCES / callees]
        return self.cc(options, *language, *checks, "-w", SOURCES / source, "-o", "app", *flags, **more).stderr

    def run(self, cpu="x86_64", program="./app", **options):
        return self.call(*EMULATORS[cpu], program, **options)

    def printed(self, rules, source, *flags, options=()):
        self.build([*options, *rule_options(*rules)], source, *flags)
        return self.run().stdout.splitlines()


@pytest.fixture(params=MAJORS)
def compiler(request, prefix, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("caches")))
    monkeypatch.delenv("MAKELEVEL", raising=False)
    return Compiler(prefix / "bin/grapnel", tmp_path, request.param)


ONE_MAJOR = pytest.mark.parametrize("compiler", MAJORS[:1], indirect=True)
