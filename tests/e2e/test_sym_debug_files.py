"""Finding a stripped file's names elsewhere, and refusing those of another build."""

import functools
import http.server
import lzma
import os
import shutil
import threading

import pytest
from harness import PROGRAMS, need, output_of
from naming import addresses_in, has_inlined_chain, lines_of, parse, run

import real_binaries  # naming.py puts it on the path


class Stripped:
    def __init__(self, grapnel, whole, directory):
        self.command = grapnel.path
        self.whole = whole
        self.path = directory / "app"
        self.addresses = addresses_in(whole, "outer")
        self.build_id = real_binaries.build_id(whole)
        output_of("objcopy", "--strip-all", whole, self.path)

    def put_debug_file(self, path, source=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        output_of("objcopy", "--only-keep-debug", source or self.whole, path)
        return path

    def link_to(self, path):
        output_of("objcopy", f"--add-gnu-debuglink={self.put_debug_file(path)}", self.path)

    def in_directory(self, directory):
        return directory / ".build-id" / self.build_id[:2] / f"{self.build_id[2:]}.debug"

    def ask(self, *options, path=None, **variables):
        question = [self.command, "sym", *options, "-afie", path or self.path]
        environment = {**os.environ, "DEBUGINFOD_URLS": "", **variables}
        result = run(*question, input=lines_of(self.addresses), env=environment, check=True)
        return parse(result.stdout), result.stderr

    def assert_named(self, *options, **others):
        answers, warnings = self.ask(*options, **others)
        assert has_inlined_chain(answers) and not warnings

    def assert_unnamed(self, *options, because="", **others):
        answers, warnings = self.ask(*options, **others)
        assert {tuple(frames) for frames in answers} == {(("??", "??", 0),)}
        assert because in warnings and bool(because) == bool(warnings)


@pytest.fixture
def app(grapnel, compiled, tmp_path):
    return Stripped(grapnel, compiled("inlined.c"), tmp_path)


@pytest.fixture
def other_build(compiled):
    """The same code, so that only the id tells it apart."""
    return compiled("inlined.c", "-Wl,--build-id=0x0123456789abcdef0123456789abcdef01234567")


@pytest.mark.parametrize("place", ["app.debug", ".debug/app.debug"])
def test_debug_link_also_through_a_symbolic_link(app, tmp_path, place):
    app.assert_unnamed()
    app.link_to(tmp_path / place)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/link").symlink_to(app.path)
    app.assert_named()
    app.assert_named(path=tmp_path / "bin/link")


def test_linked_file_of_another_build_is_refused(app, other_build, tmp_path):
    app.link_to(tmp_path / "app.debug")
    app.put_debug_file(tmp_path / "app.debug", other_build)
    app.assert_unnamed(because="app.debug is not used: it is of another build")


def test_checksum_stands_in_for_a_build_id(grapnel, compiled, tmp_path):
    app = Stripped(grapnel, compiled("inlined.c", "-Wl,--build-id=none"), tmp_path)
    app.link_to(tmp_path / "app.debug")
    app.assert_named()
    with open(tmp_path / "app.debug", "ab") as file:
        file.write(b"changed")
    app.assert_unnamed(because="another build")


def test_build_id_in_a_debug_directory(app, other_build, tmp_path):
    path = app.put_debug_file(app.in_directory(tmp_path / "debug"))
    app.assert_named("--debug-dir", tmp_path / "debug")
    app.put_debug_file(path, other_build)
    app.assert_unnamed("--debug-dir", tmp_path / "debug", because="another build")


def test_sysroot(app, tmp_path):
    app.put_debug_file(app.in_directory(tmp_path / "usr/lib/debug"))
    app.assert_named("--sysroot", tmp_path, path="/app")


def test_mini_debug_info(app, tmp_path):
    output_of("objcopy", "--only-keep-debug", app.whole, tmp_path / "mini")
    output_of("objcopy", "--strip-all", "--keep-symbol=outer", tmp_path / "mini")
    (tmp_path / "mini.xz").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    output_of("objcopy", "--add-section", f".gnu_debugdata={tmp_path}/mini.xz", app.path)
    answers, _ = app.ask()
    assert {tuple(frames) for frames in answers} == {(("outer", "??", 0),)}
    assert output_of(app.command, "sym", "-e", app.path, "--search", "out*") == f"{app.addresses[0]:#018x} outer\n"


@pytest.fixture
def debuginfod(tmp_path):
    """The variables that lead to a server of the files under `served`."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
        server.shutdown()


def test_debuginfod_is_loaded_only_when_asked_for(app, debuginfod, tmp_path):
    app.put_debug_file(tmp_path / "served/buildid" / app.build_id / "debuginfo")
    assert "libdebuginfod" not in app.ask(LD_DEBUG="files")[1]
    app.assert_named(**debuginfod)
    assert "libdebuginfod" in app.ask(LD_DEBUG="files", **debuginfod)[1]


def test_debuginfod_is_not_trusted(app, other_build, debuginfod, tmp_path):
    app.put_debug_file(tmp_path / "served/buildid" / app.build_id / "debuginfo", other_build)
    app.assert_unnamed(because="another build", **debuginfod)


def test_debuginfod_without_the_file(app, debuginfod):
    app.assert_unnamed(**debuginfod)


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_supplement_of_another_build_is_refused(app, compiled, tmp_path, flags):
    need("dwz")
    for name, source in ("app", app.whole), ("other", compiled("inlined.c", "-Dinnermost=impostor")):
        twins = [shutil.copy(source, tmp_path / f"{name}{suffix}") for suffix in ("", "-twin")]
        output_of("dwz", *flags, "-m", tmp_path / "shared", *twins)
    answers, warnings = app.ask()
    assert {frame.function for frames in answers for frame in frames} == {"outer", "??"}
    assert "shared, which is missing or of another build" in warnings


def test_stale_dwo_leaves_lines_and_a_reason(grapnel, tmp_path):
    compile = ["gcc", "-O2", "-g", "-gsplit-dwarf", "-c", PROGRAMS / "inlined.c"]
    output_of(*compile, cwd=tmp_path)
    output_of("gcc", "inlined.o", "-o", "whole", cwd=tmp_path)
    output_of(*compile, "-Dinnermost=impostor", cwd=tmp_path)
    answers, warnings = Stripped(grapnel, tmp_path / "whole", tmp_path).ask(path=tmp_path / "whole")
    assert all(frame.function == "outer" and frame.line for (frame,) in answers)
    assert "inlined.dwo is missing or of another build" in warnings
