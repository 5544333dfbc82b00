"""Reports on a program that still runs: --interval, -p, and what a site's history says."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from browser import Browser
from harness import PROGRAMS, TIMEOUT, await_state, functions, need, need_namespaces, need_root, output_of, state_of

AT_ONCE = "1e9"
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


@pytest.fixture
def service(compiled):
    return compiled("service.c")


@pytest.fixture
def bare_start():
    started = []

    def start(*command):
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        assert started[-1].stdout.readline() == "ready\n"
        return started[-1]

    yield start
    for process in started:
        process.communicate(timeout=TIMEOUT)


def inspect(grapnel, pid, *options, status=0, launcher=()):
    command = [*launcher, grapnel.path, "threads", "-p", str(pid), *options]
    run = subprocess.run(command, text=True, capture_output=True, timeout=TIMEOUT, cwd="/")
    assert run.returncode == status, run.stderr
    return run


def snapshot(grapnel, pid, *options, **keywords):
    return json.loads(inspect(grapnel, pid, "--format", "json", *options, **keywords).stdout)


def by_routine(process):
    return {(site["start_routine"] or {}).get("function"): site for site in process["sites"]}


def interim_report(grapnel, seconds):
    def late_enough():
        report = json.loads(grapnel.report_path.read_bytes())  # never a part of one
        return report["seconds"] >= seconds and report

    return await_state(late_enough)


def await_sleep(pid):
    tasks = Path(f"/proc/{pid}/task")
    await_state(lambda: all(state_of(f"{pid}/task/{task.name}") == "S" for task in tasks.iterdir()))


def test_a_leak_a_pool_and_churn_are_told_apart(grapnel, service):
    limit = 4 << 30
    process = grapnel.start_until_ready("prlimit", f"--as={limit}", f"--stack={8 << 20}", service, "20", "300",
                                        options=["--interval", "0.1"])  # fmt: skip
    report = interim_report(grapnel, 3)
    assert (report["final"], report["end"]) == (False, None)
    live = report["processes"][-1]
    sites = by_routine(live)
    assert {name: site["trend"]["kind"] for name, site in sites.items()} == {
        "serve_client": "leak",
        "pool_worker": "pool",
        "short_job": "churn",
    }
    assert live["sites"][0] is sites["serve_client"]
    assert sites["serve_client"]["trend"]["per_second"] == pytest.approx(20, rel=0.3)
    assert sites["serve_client"]["history"][-1]["held"] == sites["serve_client"]["running"]
    outlook = live["outlook"]
    assert (outlook["limit"]["name"], outlook["limit"]["maximum"]) == ("address space (RLIMIT_AS)", limit)
    assert outlook["seconds"] == pytest.approx((limit - outlook["limit"]["used"]) / (20 * (8 << 20)), rel=0.4)

    text = inspect(grapnel, live["pid"]).stdout
    assert re.search(r"at this rate it reaches a limit in about \d+ s: address space", text)
    assert re.search(r"leak: it has grown by \d+ a second.*pool: it has levelled off.*churn: ", text, re.DOTALL)

    run = grapnel.finish(process)
    assert (run.status, run.report["final"], run.report["end"]) == (0, True, {"exit_code": 0})
    assert by_routine(run.processes[-1])["serve_client"]["trend"]["kind"] == "leak"


def test_growth_that_has_stopped_is_a_pool(grapnel, service):
    process = grapnel.start_until_ready(service, "20", "10", options=["--interval", "100ms"])
    site = by_routine(interim_report(grapnel, 2)["processes"][0])["serve_client"]
    assert (site["running"], site["trend"]["kind"]) == (10, "pool")
    assert grapnel.finish(process).status == 0


def test_a_burst_at_the_start_is_no_part_of_the_rate(grapnel, service):
    process = grapnel.start_until_ready(service, "10", "300", options=["--interval=0.1"], env={"BURST": "200"})
    trend = by_routine(interim_report(grapnel, 2)["processes"][0])["serve_client"]["trend"]
    assert (trend["kind"], trend["per_second"]) == ("leak", pytest.approx(10, rel=0.4))
    grapnel.finish(process)


def switches(pid, tids):
    return [Path(f"/proc/{pid}/task/{tid}/status").read_text().split("voluntary_ctxt_switches:")[1:] for tid in tids]


def test_a_snapshot_has_creators_and_wakes_no_thread(grapnel, service):
    process = grapnel.start_until_ready(service, AT_ONCE, "3")
    pid = grapnel.program_pid(process)
    await_sleep(pid)
    sites = by_routine(snapshot(grapnel, pid)["processes"][0])
    assert (sites["serve_client"]["running"], sites["pool_worker"]["running"]) == (3, 4)
    assert functions(sites["serve_client"])[:3] == ["start", "accept_client", "main"]
    tids = [thread["tid"] for thread in sites["pool_worker"]["threads"]]
    before = switches(pid, tids)
    assert snapshot(grapnel, pid, "--name", "pool")["processes"][0]["running"] == 4
    assert sum(each["running"] for each in snapshot(grapnel, process.pid, "--name", "client")["processes"]) == 3
    assert switches(pid, tids) == before
    assert "left 4 threads running" in inspect(grapnel, pid, "--name=pool", "--max-running=3", status=66).stderr
    assert by_routine(grapnel.finish(process).process)["serve_client"]["running"] == 3


def test_a_snapshot_takes_nothing_from_the_final_counts(grapnel, service):
    process = grapnel.start_until_ready(service, AT_ONCE, "3", options=["--name", "re:job|client"])
    snapshot(grapnel, grapnel.program_pid(process), "--name", "re:job|client")
    assert by_routine(grapnel.finish(process).process)["serve_client"]["created"] == 3


def test_stacks_say_where_threads_are_blocked(grapnel, service):
    process = grapnel.start_until_ready(service, AT_ONCE, "3")
    pid = grapnel.program_pid(process)
    await_sleep(pid)
    threads = by_routine(snapshot(grapnel, pid, "--stacks")["processes"][0])["pool_worker"]["threads"]
    assert len(threads) == 4
    for thread in threads:
        assert [frame["function"] for frame in thread["current_stack"]][1:3] == ["wait_for_work", "pool_worker"]
    assert re.search(r"now +4 sleeping in \w+\n +service!wait_for_work", inspect(grapnel, pid, "--stacks").stdout)


def test_a_process_that_is_not_recorded_is_grouped_by_start_routine(grapnel, service, bare_start):
    pid = bare_start(service, AT_ONCE, "3").pid
    await_sleep(pid)
    (process,) = snapshot(grapnel, pid)["processes"]
    sites = by_routine(process)
    assert (sites["pool_worker"]["running"], sites["serve_client"]["running"], process["observed"]) == (4, 3, False)
    assert (sites["pool_worker"]["has_creator"], sites["pool_worker"]["stack"]) == (False, [])
    assert sites["pool_worker"]["start_routine"]["function_offset"] == "0x0"
    assert "grapnel" not in Path(f"/proc/{pid}/maps").read_text().replace(str(service), "")
    inspect(grapnel, pid, "--max-running", "9")
    inspect(grapnel, pid, "--max-running", "6", status=66)
    inspect(grapnel, pid, "--check", status=125)


def test_a_jvms_own_threads_pass_a_gate(grapnel, bare_start, tmp_path):
    need("java")
    (tmp_path / "Idle.java").write_text(
        """class Idle { public static void main(String[] arguments) throws Exception {
            for (int i = 0; i < 2; i++) new java.util.Timer("report-" + i, true);
            System.out.println("ready");
            System.in.read(); } }"""
    )
    pid = bare_start("java", "-Xint", tmp_path / "Idle.java").pid
    await_sleep(pid)
    sites = snapshot(grapnel, pid, "--max-running", "3")["processes"][0]["sites"]
    own = {thread["name"] for site in sites if not site["runtime"] for thread in site["threads"]}
    assert own - {"java"} == {"report-0", "report-1"}


def test_check_says_which_threads_attaching_cannot_judge(grapnel, service, bare_start):
    pid = bare_start(service, AT_ONCE, "3").pid
    await_sleep(pid)
    without_jobs = "--name=re:^(pool|client)"  # one that is under way has not been joined yet
    assert "not the 7 from before" in inspect(grapnel, pid, "--duration=0.1", "--check", without_jobs).stderr


def test_a_glob_matches_a_name_that_linux_has_cut(grapnel, service, bare_start):
    pid = bare_start("env", "CLIENT_NAME=pool-52-thread-", service, AT_ONCE, "3").pid
    for pattern, count in ("pool-*-thread-1", 3), ("*worker-1", 0):
        assert snapshot(grapnel, pid, "--name", pattern)["processes"][0]["running"] == count


def test_grapnel_is_not_attached_to(grapnel, service):
    process = grapnel.start_until_ready(service, "0", "0")
    assert "leave out --duration" in inspect(grapnel, process.pid, "--duration", "1", status=1).stderr


def test_without_permission_threads_are_grouped_by_name(grapnel, service, bare_start):
    need_root()
    pid = bare_start(service, AT_ONCE, "3").pid
    (process,) = snapshot(grapnel, pid, launcher=AS_NOBODY)["processes"]
    groups = {site["threads"][0]["name"]: site["running"] for site in process["sites"]}
    assert (groups["pool"], groups["client"]) == (4, 3)
    assert "as root" in process["no_stacks_because"]


def test_another_user_gets_no_recording(grapnel, service):
    need_root()
    process = grapnel.start_until_ready(service, AT_ONCE, "3")
    run = inspect(grapnel, grapnel.program_pid(process), launcher=AS_NOBODY, status=1)
    assert not run.stdout and "run as its user or as root" in run.stderr


def test_threads_of_a_bare_clone_are_listed_without_a_creator(grapnel, service):
    process = grapnel.start_until_ready(service, "0", "0", "bare", options=["--interval", "0.02"])
    await_sleep(grapnel.program_pid(process))
    asleep = interim_report(grapnel, 0)["seconds"]
    for report in interim_report(grapnel, asleep + 0.3), snapshot(grapnel, grapnel.program_pid(process)):
        (site,) = (site for site in report["processes"][0]["sites"] if not site["has_creator"])
        assert (site["running"], site["start_routine"], site["stack"]) == (2, None, [])


def test_a_bare_clone_is_not_called_clean_at_the_end(grapnel, service):
    process = grapnel.start_until_ready(service, "0", "0", "bare", options=["--max-running", "9"])
    assert snapshot(grapnel, grapnel.program_pid(process))["processes"][0]["observed"]
    run = grapnel.finish(process)
    assert run.status == 125 and "bare clone" in run.process["unobserved_because"]


def test_libcs_own_use_of_clone_is_no_bare_one(grapnel, service):
    need("strace")
    without_clone3 = ("strace", "-f", "-o", "/dev/null", "-e", "inject=clone3:error=ENOSYS")
    process = grapnel.finish(grapnel.start_until_ready(*without_clone3, service, "0", "0")).processes[-1]
    assert process["observed"] and process["running"] == 4


def test_go_without_cgo_is_not_called_clean_at_the_end(grapnel, tmp_path):
    need("go")
    (tmp_path / "empty.go").write_text("package main\nfunc main() {}\n")
    output_of("go", "build", "-buildmode=pie", "empty.go", cwd=tmp_path)
    assert "bare clone" in grapnel.text(tmp_path / "empty")
    output_of("go", "build", PROGRAMS / "attached.go", cwd=tmp_path)
    assert grapnel.watch("sh", "-c", "./attached </dev/null").processes[-1]["observed"]


@pytest.mark.parametrize("flags", ["", "-s -w"], ids=["whole", "stripped"])
def test_gos_scheduler_is_a_runtime_and_its_c_code_is_not(grapnel, tmp_path, bare_start, flags):
    need("go")
    output_of("go", "build", "-ldflags", flags, PROGRAMS / "attached.go", cwd=tmp_path)
    process = grapnel.watch("sh", "-c", "echo | ./attached", options=["--max-running", "1"]).processes[-1]
    assert [site["running"] for site in process["sites"] if not site["runtime"]] == [1] and process["running"] > 1
    if not flags:
        pid = bare_start(tmp_path / "attached").pid
        await_sleep(pid)
        assert snapshot(grapnel, pid, "--max-running", "0")["processes"][0]["running"]


def test_a_snapshot_sees_into_a_pid_namespace(grapnel, service):
    need_namespaces()
    process = grapnel.start_until_ready("unshare", "--pid", "--fork", service, AT_ONCE, "3")
    outer = grapnel.program_pid(process)
    (inner,) = Path(f"/proc/{outer}/task/{outer}/children").read_text().split()
    await_sleep(inner)
    (found,) = snapshot(grapnel, inner, "--stacks")["processes"]
    threads = by_routine(found)["pool_worker"]["threads"]
    assert [thread["tid"] for thread in threads] == [2, 3, 4, 5]
    assert all(thread["current_stack"] for thread in threads)


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        (["-p", "4194305"], 1, "there is no process 4194305"),
        (["-p", "one"], 2, "not a process id"),
        (["-p", "1", "--", "true"], 2, "either -p PID or -- CMD"),
        (["-p", "1", "--interval", "1"], 2, "add --duration"),
        (["--duration", "1", "--", "true"], 125, "need -p"),
        (["--interval", "0", "--", "true"], 125, "not a length of time"),
    ],
)
def test_bad_usage_says_what_to_do(grapnel, options, status, said):
    run = subprocess.run([grapnel.path, "threads", *options], text=True, capture_output=True, timeout=TIMEOUT)
    assert run.returncode == status and said in run.stderr


HOSTILE = "</script><b>\x1b;"


def test_the_page_shows_sites_growth_and_creators(grapnel, service, tmp_path):
    process = grapnel.start_until_ready(service, "20", "300", options=["--interval=0.1"], env={"CLIENT_NAME": HOSTILE})
    interim_report(grapnel, 2)
    inspect(grapnel, grapnel.program_pid(process), "-o", tmp_path / "page.html")
    grapnel.finish(process)
    with Browser(tmp_path) as browser:
        browser.open((tmp_path / "page.html").as_uri())
        rows = browser.evaluate("[...rows.children].map(row => [...row.children].map(cell => cell.textContent))")
        assert [(row[0], row[4]) for row in rows] == [
            ("serve_client", "leak"),
            ("pool_worker", "pool"),
            ("short_job", "churn"),
        ]
        assert rows[0][6] == HOSTILE and browser.evaluate("document.querySelectorAll('b').length") == 0
        heights = browser.evaluate("[...curves.querySelector('polyline').points].map(point => point.y)")
        assert heights == sorted(heights, reverse=True) and heights[0] > heights[-1]
        assert {"accept_client", "start_pool"} <= set(browser.evaluate("[...graph.children].map(b => b.textContent)"))
        if path := os.environ.get("GRAPNEL_TEST_SCREENSHOTS"):
            browser.screenshot(Path(path) / "threads.png")


def test_the_page_tells_pools_and_workers_apart_and_invents_no_routine(grapnel, tmp_path):
    (tmp_path / "workers.py").write_text(
        """import concurrent.futures as futures, os, sys, time
def feed(name): futures.ThreadPoolExecutor(1, name).submit(time.sleep, 99)
reader, writer = os.pipe()
child = os.fork()
for name in "orders", "billing": feed(name)
feed("orders")
print("ready", flush=True) if child and os.read(reader, 1) else os.write(writer, b".")
sys.stdin.read()
os._exit(child and os.wait()[1])"""
    )
    process = grapnel.start_until_ready("/usr/bin/python3", "workers.py", options=["--interval=0.1"])
    await_state(
        lambda: sum(bool(s["history"]) for p in interim_report(grapnel, 0)["processes"] for s in p["sites"]) == 6
    )
    inspect(grapnel, grapnel.program_pid(process), "-o", tmp_path / "page.html")
    pids = [each["pid"] for each in grapnel.finish(process).processes]
    with Browser(tmp_path) as browser:
        browser.open((tmp_path / "page.html").as_uri())
        legend = browser.evaluate("[...legend.children].map(entry => entry.textContent)")
        assert len(set(legend)) == 6 and all(any(f"(billing_0), pid {pid}" in each for each in legend) for pid in pids)
        assert "<module>" not in browser.evaluate("rows.textContent")
        assert browser.evaluate("rows.firstChild.click(), document.getElementById('search').value") == "feed"


def test_folded_and_pprof_count_the_threads_that_are_left(grapnel, service, tmp_path):
    need("go")
    for name in "leaks.folded", "leaks.pprof":
        grapnel.watch(service, AT_ONCE, "3", to_file=False, options=["-o", tmp_path / name])
    tails = sorted(line.partition("main;")[2].rpartition("main;")[2] for line in open(tmp_path / "leaks.folded"))
    assert tails == ["accept_client;start;serve_client 3\n", "start_pool;start;pool_worker 4\n"]
    top = subprocess.run(["go", "tool", "pprof", "-top", "-symbolize=none", tmp_path / "leaks.pprof"],
                         text=True, capture_output=True, check=True).stdout  # fmt: skip
    assert re.search(r"^ +4 .* pool_worker\n +3 .* serve_client$", top, re.MULTILINE)
