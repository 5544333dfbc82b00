"""Fixtures of the end-to-end and safety tests. They drive grapnel as installed, from a prefix that has been moved."""

import functools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import PROGRAMS, Grapnel, need, need_cpu


def pytest_addoption(parser):
    parser.addoption("--build", required=True, help="the build directory to install from")


def pytest_configure():
    # A shell ignores these in what it starts with &, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and os.environ.get("GRAPNEL_SLOW") != "1":
        pytest.skip("runs with ./dev test slow")


@pytest.fixture(scope="session")
def build_directory(request):
    return Path(request.config.getoption("--build")).resolve()


@pytest.fixture(scope="session")
def scratch():
    """Readable by all, unlike pytest's own, for the tests that drop privileges."""
    with tempfile.TemporaryDirectory(prefix="grapnel-test-") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory).resolve()


@pytest.fixture(scope="session")
def prefix(build_directory, scratch):
    subprocess.run(["cmake", "--install", build_directory, "--prefix", scratch / "first"], check=True)
    return Path(shutil.move(scratch / "first", scratch / "prefix"))


@pytest.fixture
def grapnel(prefix, tmp_path):
    driver = Grapnel(prefix / "bin/grapnel", tmp_path)
    yield driver
    driver.clean_up()


@pytest.fixture(scope="session")
def compiled(scratch):
    @functools.cache
    def compile_program(source, *flags, compiler="gcc"):
        need(compiler)
        if "-m32" in flags:
            need_cpu("x86_64")
        output = Path(tempfile.mkdtemp(dir=scratch)) / Path(source).stem
        output.parent.chmod(0o755)
        common = ["-g", "-O"] if compiler == "rustc" else ["-g", "-O2", "-D_GNU_SOURCE", "-pthread"]
        subprocess.run([compiler, *common, PROGRAMS / source, "-o", output, *flags], check=True)
        return output

    return compile_program
