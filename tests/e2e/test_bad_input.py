"""What cannot be run, watched or written gets a clear message and its status, before the program runs."""

import os
import shutil
import subprocess

import pytest
from harness import FOR_32_BITS, need_root


def refused(grapnel, *command, status, options=()):
    run = grapnel.watch(*command, options=options, to_file=False, status=status)
    cause, next_step = run.stderr.splitlines()
    assert run.stdout == "" and cause.startswith("grapnel: ") and next_step.strip()
    return cause


@pytest.mark.parametrize("name", ["no-such-command", "./no/such/file", ""])
def test_missing_command(grapnel, name):
    assert f"cannot run {name}" in refused(grapnel, name, status=127)


def test_long_path_leaves_room_for_the_cause(grapnel):
    assert refused(grapnel, "/" + "directory/" * 100, status=127).endswith("no such file")


def test_command_that_cannot_be_executed(grapnel, tmp_path):
    (tmp_path / "plain").write_text("echo ran\n")
    assert "Permission denied" in refused(grapnel, "./plain", status=126)
    assert "Is a directory" in refused(grapnel, tmp_path, status=126)


def test_script_saved_on_windows(grapnel, tmp_path):
    (tmp_path / "script").write_bytes(b"#!/bin/sh\r\necho ran\r\n")
    (tmp_path / "script").chmod(0o755)
    assert "#! line" in refused(grapnel, "./script", status=127)


@pytest.mark.parametrize(
    "compiler, flags, cause",
    [
        ("gcc", ("-static",), "statically linked"),
        ("gcc", ("-static-pie",), "statically linked"),
        ("gcc", FOR_32_BITS, "32 bits"),
        ("aarch64-linux-gnu-gcc", (), "another CPU"),
        ("musl-gcc", (), "musl"),
    ],
)
def test_program_that_cannot_be_observed(grapnel, compiled, compiler, flags, cause):
    assert cause in refused(grapnel, compiled("hello.c", *flags, compiler=compiler), status=125)


def test_setuid_matters_only_if_it_changes_the_user(grapnel, compiled, tmp_path):
    need_root()
    program = shutil.copy(compiled("hello.c"), tmp_path)
    os.chmod(program, 0o4755)
    assert grapnel.watch(program).process["observed"]
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4755)
    assert "setuid" in refused(grapnel, program, status=125)
    assert "setuid" in grapnel.watch("env", program).processes[1]["unobserved_because"]


def test_missing_library_keeps_the_loaders_status(grapnel, compiled, tmp_path):
    library = shutil.copy(compiled("plugin.c", "-shared", "-fPIC"), tmp_path)
    program = compiled("hello.c", "-Wl,--no-as-needed", library)
    os.unlink(library)
    assert not grapnel.watch(program, status=127).process["observed"]


@pytest.mark.parametrize("path", ["no/such/directory/report", ".", "/proc/report", "", "/dev/fd/99", "/dev/fd/0"])
def test_unwritable_output(grapnel, path):
    assert f"cannot write {path}" in refused(grapnel, "echo", "ran", options=["-o", path], status=125)


def test_output_that_fails_late_falls_back_to_stderr(grapnel):
    text = grapnel.text("true", options=["-o", "/dev/full"], status=125)
    assert "no leaked threads" in text and "cannot write /dev/full: No space left" in text


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--bogus"], "--bogus"),
        (["--format", "yaml"], "'yaml'"),
        (["--max-running", "-1"], "'-1'"),
        (["--max-running", "3x"], "'3x'"),
        (["--max-running", "9" * 30], "not a count"),
        (["--name", "re:("], "'re:('"),
        (["--name"], "--name needs a value"),
        (["--name", "a", "--name", "b"], "twice"),
    ],
)
def test_bad_options(grapnel, options, cause):
    assert cause in refused(grapnel, "echo", "ran", options=options, status=125)


@pytest.mark.parametrize(
    "words, status",
    [
        ("threads --bogus mkdir -p x", 125),
        ("threads --name -plain --bogus -- true", 125),
        ("trace --bogus mkdir --pid x", 125),
        ("threads --bogus -p 1", 2),
        ("threads --bogus --pid=1", 2),
        ("threads -p", 2),
    ],
)
def test_bad_usage_has_the_status_of_its_form(prefix, words, status):
    assert subprocess.run([prefix / "bin/grapnel", *words.split()], capture_output=True).returncode == status


def test_no_command(grapnel):
    assert "no program" in refused(grapnel, status=125)


@pytest.mark.parametrize("arguments", [[], ["frobnicate"]])
def test_bad_subcommand(grapnel, arguments):
    assert subprocess.run([grapnel.path, *arguments], capture_output=True).returncode == 2


def test_truncated_executable_is_not_given_to_the_shell(grapnel, compiled, tmp_path):
    (tmp_path / "cut").write_bytes(compiled("hello.c").read_bytes()[:100])
    (tmp_path / "cut").chmod(0o755)
    assert "Exec format error" in refused(grapnel, "./cut", status=126)


def test_output_onto_the_program(grapnel, compiled, tmp_path):
    shutil.copy(compiled("hello.c"), tmp_path)
    assert "the program itself" in refused(grapnel, "./hello", options=["-o", "hello"], status=125)
