"""Debian 13: gcc 14, and glibc 2.41, whose loader differs. The build has that distribution's hardening flags."""

import pytest
from roots import PROJECT, System, package_group

pytestmark = pytest.mark.slow

BUILD = PROJECT / "build/trixie"
# Without Go, Java, Rust and the cross compilers, whose few tests skip.
TEST_TOOLS = """abigail-tools busybox-static dpkg-dev gdb libbz2-dev libc6-dbg libc6-dev-i386 libclang-rt-dev
    libeatmydata1 libfaketime libgc1 libjemalloc2 libsqlite3-0 lld memcached mold musl-tools nodejs procps python3-pytest
    redis-server sqlite3 strace xz-utils"""
IN_PROCESS = """abi api_table attach hooks libraries lifetimes origins preload preload_hazards processes signals
    threads_library threads_unloaded trace trace_hazards unwinding"""


@pytest.fixture(scope="module")
def trixie(tmp_path_factory):
    newest = [max(choices) for group in ("build", "tools") for choices in package_group(group)]
    system = System("trixie", newest + TEST_TOOLS.split(), tmp_path_factory.mktemp("changes"), [PROJECT])
    configure = 'eval "$(dpkg-buildflags --export=sh)" && cmake -S "$1" --preset test -B "$2"'
    system.run("DEB_BUILD_MAINT_OPTIONS=reproducible=-all", "sh", "-c", configure, "sh", PROJECT, BUILD)
    system.run("ninja", "-C", BUILD, "-k", "0")
    return system


def test_unit_tests_pass(trixie):
    assert trixie.run("getconf", "GNU_LIBC_VERSION") == "glibc 2.41\n"
    trixie.run("ctest", "--test-dir", BUILD, "--output-on-failure", "--no-tests=error")


@pytest.mark.parametrize("tests", ["safety", *(f"e2e/test_{name}.py" for name in IN_PROCESS.split())])
def test_in_process_tests_pass(trixie, tests):
    trixie.run("python3", "-B", "-m", "pytest", PROJECT / "tests" / tests, f"--build={BUILD}", "--tb=short")
