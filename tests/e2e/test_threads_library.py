"""<grapnel/threads.h> and <grapnel/report.h>."""

import json
import subprocess

import pytest
from harness import PROGRAMS, TIMEOUT, functions, library_flags, need_cpu, need_real_kernel, output_of

EXAMPLE = PROGRAMS.parent.parent / "examples/no_leaks_test.c"


@pytest.mark.parametrize("sanitizer", [[], ["-fsanitize=address"]])
def test_the_example_fails_only_if_a_thread_leaks(compiled, prefix, tmp_path, sanitizer):
    if sanitizer:
        need_cpu("x86_64")
    program = compiled(EXAMPLE, "-O0", *sanitizer, *library_flags(prefix, "--cflags", "--libs"))
    assert output_of(program, cwd=tmp_path) == "ok\n"
    run = subprocess.run([program, "leak"], cwd=tmp_path, text=True, capture_output=True, timeout=TIMEOUT)
    assert (run.returncode, run.stdout) == (1, "FAIL\n") and "no_leaks_test!close_cache" in run.stderr
    (site,) = json.loads((tmp_path / "leaks.json").read_text())["processes"][0]["sites"]
    assert (site["start_routine"]["function"], functions(site)[:2]) == ("flush_cache", ["close_cache", "main"])


def test_a_report_heeds_the_umask_without_ever_changing_it(compiled, prefix, tmp_path):
    (library,) = prefix.rglob("libgrapnel-inspect.so")
    assert " umask@" not in output_of("nm", "-D", "--undefined-only", library)
    program = compiled(EXAMPLE, "-O0", *library_flags(prefix, "--cflags", "--libs"))
    subprocess.run([program, "leak"], cwd=tmp_path, capture_output=True, timeout=TIMEOUT, umask=0o027)
    assert (tmp_path / "leaks.json").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("is_static", [False, True])
def test_a_program_that_tracks_itself_also_runs_under_grapnel(grapnel, compiled, prefix, tmp_path, is_static):
    flags = library_flags(prefix, "--cflags", "--libs")
    flags = ["-l:libgrapnel.a" if flag == "-lgrapnel" and is_static else flag for flag in flags]
    run = grapnel.watch(compiled(EXAMPLE, "-O0", *flags), "leak", status=1)
    for report in run.report, json.loads((tmp_path / "leaks.json").read_text()):
        (site,) = report["processes"][0]["sites"]
        assert (site["start_routine"]["function"], functions(site)[:2]) == ("flush_cache", ["close_cache", "main"])


def test_trackers_come_and_go_under_churn_and_across_a_fork(compiled, prefix, tmp_path):
    need_real_kernel()
    program = compiled("own_tracker.c", *library_flags(prefix, "--cflags", "--libs"))
    assert output_of(program, cwd=tmp_path).splitlines() == [f"{count} 0" for count in [*range(8), 2]]
    for name, expected in ("parent", ["kept-1"] * 7), ("child", ["child"] * 2):
        groups = json.loads((tmp_path / f"{name}.matrix").read_text())["PthreadHook_not_exited"]
        assert [thread["name"] for group in groups for thread in group["threads"]] == expected
