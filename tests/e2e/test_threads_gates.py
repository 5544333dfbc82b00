"""--baseline and --suppress."""

import json
import shutil
import subprocess

import pytest
from harness import PROGRAMS

AT_ONCE = "1e9"
POOL = 4


@pytest.fixture
def run_service(grapnel, compiled):
    def run(leaked, *options, status=0, program=None):
        return grapnel.watch(program or compiled("service.c"), AT_ONCE, str(leaked), options=options, status=status)

    return run


@pytest.fixture
def baseline(grapnel, run_service, tmp_path):
    def make(leaked):
        run_service(leaked)
        return shutil.copy(grapnel.report_path, tmp_path / "baseline.json")

    return make


def test_a_baseline_passes_what_it_had_and_names_what_grew(run_service, baseline):
    path = baseline(2)
    for leaked in 1, 2:
        run_service(leaked, "--baseline", path)
    run = run_service(5, "--baseline", path, status=66)
    (grown,) = (site for site in run.process["sites"] if site["baseline"]["exceeded"])
    assert grown["start_routine"]["function"] == "serve_client"
    assert f"site {grown['id']} grew from 2 to 5" in run.stderr and "has 1 new or grown site\n" in run.stderr


def test_a_site_that_the_baseline_lacks_is_new(run_service, baseline):
    assert " is new\n" in run_service(1, "--baseline", baseline(0), status=66).stderr


def test_a_baseline_holds_across_a_rebuild_that_moves_lines(run_service, baseline, tmp_path):
    path = baseline(2)
    (tmp_path / "service.c").write_text("\n" * 40 + (PROGRAMS / "service.c").read_text())
    subprocess.run(["gcc", "-g", "-O1", "-D_GNU_SOURCE", "service.c", "-o", "service"], cwd=tmp_path, check=True)
    run_service(2, "--baseline", path, program=tmp_path / "service")


def test_a_baseline_of_version_1_with_only_its_first_fields_is_read(run_service, tmp_path):
    sites = [{key: site[key] for key in ("id", "running", "unjoined")} for site in run_service(2).process["sites"]]
    text = json.dumps({"version": 1, "processes": [{"sites": sites}]}, indent=1)
    (tmp_path / "windows.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    run_service(2, "--baseline", "windows.json")
    run_service(3, "--baseline", "windows.json", status=66)


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("start_pool", 3),
        ("frame:pool_*", 3),
        ("service!accept_client", POOL),
        ("Frame : re:^(serve_client|start_pool)$  # both", 0),
        ("*/service.c", 0),
        ("thread:client", POOL),
        ("pool", 3),
        ("program:*/service", 0),
        ("thread:start_pool", 3 + POOL),
        ("libc!start_pool", 3 + POOL),
    ],
)
def test_a_suppression_takes_the_threads_that_it_matches(run_service, tmp_path, pattern, left):
    (tmp_path / "known").write_bytes(f"# known\r\n\r\n  {pattern}\r\nthread:no#such".encode("utf-8-sig"))
    run = run_service(3, "--suppress", "known", "--max-running", "0", status=66 if left else 0)
    assert (run.process["running"], run.process["suppressed"]) == (left, 3 + POOL - left)
    unused = [3, 4] if left == 3 + POOL else [4]
    assert [rule["line"] for rule in run.report["unused_suppressions"]] == unused
    assert "unused suppression: known:4: thread:no#such\n" in run.stderr


def test_a_suppressed_program_may_go_unobserved(grapnel, tmp_path):
    command = "sh", "-c", "env -i /bin/true; exit 0"
    grapnel.watch(*command, options=["--check"], status=125)
    (tmp_path / "known").write_text("program:true\n")
    grapnel.watch(*command, options=["--check", "--suppress", "known"])


@pytest.mark.parametrize(
    ("option", "content", "said"),
    [
        ("--suppress", b"ok\n\nre:(\n", "bad:3: bad pattern"),
        ("--suppress", b"ok\nrace:worker\n", "bad:2: 'race:worker' begins with an unknown kind"),
        ("--suppress", b"thread:\n", "bad:1: 'thread:' has no pattern"),
        ("--suppress", "pool\n".encode("utf-16"), "save it as UTF-8"),
        ("--baseline", b'{"version": 1,\n"processes": [\n}', "bad:3: "),
        ("--baseline", b"", "bad:1: "),
        ("--baseline", b'{"version": 1, "threads": []}', "no report of `grapnel threads`"),
        ("--baseline", b'{"version": 2}', "a later grapnel"),
        ("--baseline", b'{"version": 1, "processes": [{"sites": [{"id": 5}]}]}', "bad:1: processes[0].sites[0].id"),
        ("--baseline", b'{"processes": [],\r\n"version":\r\n"1"}', "bad:3: this is no report"),
        ("--baseline", b'{"version": 1, "processes": [{"sites": []},\n{"sites":\n7}]}', "bad:3: processes[1] has no"),
        ("--baseline", b'{"version": 1, "processes": [{"sites": [\n\n{"id": "5"}]}]}', "bad:3: processes[0].sites[0]"),
        (
            "--baseline",
            '{"command": ["\xe9 \\"processes\\": ["], "version": 1,\n"processes": [{"pid": 12, "sites": [\n'
            '{"id": "5", "running": 1, "unjoined": 0},\n{"id": "6", "running": 1,\n"unjoined": "2"\n}]}]}'.encode(),
            "bad:5: processes[0].sites[1].unjoined must be a whole number",
        ),
    ],
)
def test_a_malformed_file_is_refused_before_the_program_runs(grapnel, tmp_path, option, content, said):
    (tmp_path / "bad").write_bytes(content)
    assert said in grapnel.watch("touch", "ran", options=[option, "bad"], status=125).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_methods_of_two_classes_are_two_sites_however_they_are_inlined(grapnel, compiled, tmp_path, compiler):
    plain, optimised = (compiled("same_names.cpp", level, compiler=compiler) for level in ("-O0", "-O2"))
    grapnel.watch(plain)
    shutil.copy(grapnel.report_path, tmp_path / "baseline.json")
    grapnel.watch(plain, "uploader", options=["--baseline", "baseline.json"], status=66)
    grapnel.watch(optimised, options=["--baseline", "baseline.json"])


@pytest.mark.parametrize(("option", "text"), [("--suppress", "pool"), ("--baseline", '{"version":1,"processes":[]}')])
def test_the_report_does_not_replace_an_input(grapnel, tmp_path, option, text):
    (tmp_path / "input").write_text(text)
    grapnel.watch("true", options=[option, "input", "-o", "./input"], to_file=False, status=125)
    assert (tmp_path / "input").read_text() == text
