"""Finding a stripped file's names elsewhere, and refusing those of another build."""

import functools
import http.server
import lzma
import os
import shutil
import threading

import pytest
from harness import PROGRAMS, need, output_of
from naming import addresses_in, has_inlined_chain, lines_of, parse, run, symbols_of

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


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_link_that_names_the_module_itself(grapnel, compiled, tmp_path, build_id):
    app = Stripped(grapnel, compiled("inlined.c", f"-Wl,--build-id={build_id}"), tmp_path)
    output_of("objcopy", "--strip-debug", app.whole, app.path)
    app.link_to(tmp_path / ".debug/app")
    app.assert_named()


def test_file_with_only_symbols_is_the_last_resort(app, tmp_path):
    app.link_to(tmp_path / "app.debug")
    output_of("objcopy", "--strip-debug", tmp_path / "app.debug")
    assert {tuple(frames) for frames in app.ask()[0]} == {(("outer", "??", 0),)}
    app.put_debug_file(app.in_directory(tmp_path / "debug"))
    app.assert_named("--debug-dir", tmp_path / "debug")


def test_missing_linked_file_is_named(app, prefix, tmp_path):
    app.link_to(tmp_path / "gone.debug")
    (tmp_path / "gone.debug").unlink()
    app.assert_unnamed(because="its debug file gone.debug is missing")
    assert "gone.debug is missing" in run(app.command, "sym", "-e", app.path, "--search", "main").stderr
    assert run(prefix / "bin/grapnel-addr2line", "-e", app.path, "0").stderr == ""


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


def test_links_stay_inside_the_sysroot(grapnel, compiled, tmp_path):
    for name in "opt", "usr", "store":
        (tmp_path / name).mkdir()
    app = Stripped(grapnel, compiled("inlined.c"), tmp_path / "opt")
    app.link_to(tmp_path / "store/app.debug")
    links = {"bin": "../../usr", "usr/app": "/opt/app", "opt/.debug": "/store", "loop": "/loop", "host": app.whole}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    app.assert_named("--sysroot", tmp_path, path="/bin/./app")
    for path, reason in ("/loop", "Too many levels"), ("/host", "No such file"):
        assert reason in run(app.command, "sym", "--sysroot", tmp_path, "-e", path, "0").stderr


def add_mini_debug_info(whole, stripped, kept):
    mini = stripped.with_name("mini")
    output_of("objcopy", "--only-keep-debug", whole, mini)
    output_of("objcopy", "--strip-all", f"--keep-symbol={kept}", mini)
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    output_of("objcopy", "--add-section", f".gnu_debugdata={mini}", stripped)


def test_mini_and_dynamic_symbols_bound_each_other(grapnel, tmp_path):
    source = ".globl sized, sizeless; hidden: nop; sized: nop; .size sized, 1; nop; sizeless: nop; nop; nop\n"
    output_of("gcc", "-shared", "-nostdlib", "-xassembler", "-", "-o", tmp_path / "whole", input=source)
    output_of("objcopy", "--strip-all", tmp_path / "whole", tmp_path / "stripped")
    add_mini_debug_info(tmp_path / "whole", tmp_path / "stripped", "hidden")
    (start,) = (address for name, address, _ in symbols_of(tmp_path / "whole") if name == "hidden")
    answers = output_of(grapnel.path, "sym", "-fe", tmp_path / "stripped", input=lines_of(range(start, start + 6)))
    assert answers.splitlines()[::2] == ["hidden", "sized", "??", *["sizeless"] * 3]


def test_mini_debug_info(app, tmp_path):
    add_mini_debug_info(app.whole, app.path, "outer")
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
