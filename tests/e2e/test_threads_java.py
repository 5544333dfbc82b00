"""Java's stacks and names. GRAPNEL_TEST_JAVAS may list more `java` commands to try."""

import re

import pytest
from harness import PROGRAMS, counts, marked_line, need, output_of, threads
from managed import DEEPEST_STACK, HOSTILE_NAME, LONG_NAME, LONGEST_NAME
from managed import counts_by_creator, frames_in, ids, own_names, own_sites, runtimes, site_of

SOURCE = "Leaks.java"


def compile_java(source, directory):
    need("javac")
    output_of("javac", "-J-XX:TieredStopAtLevel=1", "--release", "17", "-d", directory, source)
    return directory


@pytest.fixture(scope="module")
def classes(scratch):
    return compile_java(PROGRAMS / SOURCE, scratch / "java-classes")


@pytest.fixture(params=runtimes("java", "GRAPNEL_TEST_JAVAS"))
def java(request, classes):
    need(request.param)
    return lambda scenario, *flags, path=classes: [request.param, "-Xcheck:jni", *flags, "-cp", path, "Leaks", scenario]


def test_executors_and_timers_are_sites_of_the_methods_that_used_them(grapnel, java):
    run = grapnel.watch(*java("executors"))
    assert run.stdout == ""  # where -Xcheck:jni would complain
    assert counts_by_creator(run.process, SOURCE) == [
        ("Leaks.exportReport", 6, 6, 0),
        ("Leaks.scheduleRefresh", 4, 4, 0),
        ("Leaks.sendMail", 1, 1, 0),
        ("Leaks.tidyPool", 1, 0, 0),
    ]
    assert len(set(ids(run.process))) == 4
    site = site_of(run.process, SOURCE, "Leaks.exportReport")
    assert frames_in(site, SOURCE)[:2] == [
        ("Leaks.exportReport", marked_line(SOURCE, "export")),
        ("Leaks.executors", marked_line(SOURCE, "requests")),
    ]
    assert site["managed_stack"][0]["function"] == "java.lang.Thread.start0"
    assert site["stack"][-1]["function"] == "JVM_StartThread"
    assert not any("grapnel" in (frame["module"] or "") for each in run.process["sites"] for frame in each["stack"])


def test_text_leads_with_the_programs_line_and_folds_the_jvm_away(grapnel, java):
    text = grapnel.text(*java("executors"))
    assert re.search(rf"started +Leaks\.exportReport +Leaks\.java:{marked_line(SOURCE, 'export')}\n", text)
    assert re.search(r"through +java\.util\.Timer\.<init>\n +threads +cache-refresh-timer-of-the-catalogue \(", text)
    assert text.count("started") == 3 and "libjvm" not in text and "Thread.start" not in text


def test_matrix_has_a_group_for_each_java_stack(grapnel, java):
    groups = grapnel.watch(*java("executors"), options=["--format", "matrix"]).report["PthreadHook_not_exited"]
    for method, mark, count in [("exportReport", "export", "6"), ("sendMail", "mail", "1")]:
        frame = f";Leaks.{method}(Leaks.java:{marked_line(SOURCE, mark)});"
        assert [group["count"] for group in groups if frame in group["java"]] == [count]


def test_names_are_whole_and_the_latest(grapnel, java):
    expected = [LONG_NAME + "1", LONG_NAME + "2", LONG_NAME + "renamed", HOSTILE_NAME, "x" * LONGEST_NAME]
    assert own_names(grapnel.watch(*java("names")).process) == sorted(expected)


@pytest.mark.parametrize("pattern, expected", [(LONG_NAME + "2", (1, 1, 0)), ("*-done-?", (10, 0, 0))])
def test_name_matches_the_whole_name_of_running_and_ended_threads(grapnel, java, pattern, expected):
    assert counts(grapnel.watch(*java("names"), options=["--name", pattern]).process) == expected


def test_compiling_does_not_split_a_site(grapnel, java):
    run = grapnel.watch(*java("hot", "-Xbatch", "-XX:CompileThresholdScaling=0.05", "-XX:+PrintCompilation"))
    assert "Leaks::startAndJoin" in run.stdout
    assert [site["created"] for site in own_sites(run.process)] == [1000]


def test_each_start_has_its_own_stack_among_many_that_are_alike(grapnel, java):
    """Enough of them for the quicker walk, while the code is compiled and inlined."""
    run = grapnel.watch(*java("paths", "-Xbatch", "-XX:CompileThresholdScaling=0.05"))
    created = {}
    for site in own_sites(run.process):
        turns = [name == "Leaks.right" for name, _ in frames_in(site, SOURCE) if name in ("Leaks.left", "Leaks.right")]
        created["".join(str(int(turn)) for turn in turns)] = site["created"]
    assert run.stdout == "" and created == {f"{number:04b}": 10 * (number + 1) for number in range(16)}


def test_executors_that_one_stack_feeds_are_told_apart_by_name(grapnel, java):
    sites = own_sites(grapnel.watch(*java("together")).process)
    assert [(site["pool"], site["running"]) for site in sites] == [("orders", 2), ("billing", 1)]


def test_ids_hold_when_lines_move_and_lambdas_are_renumbered(grapnel, java, tmp_path):
    edited = (PROGRAMS / SOURCE).read_text()
    edited = edited.replace("public class Leaks {", "public class Leaks {\nRunnable first = () -> {};\n")
    edited = edited.replace("Runnable lambda =", "Runnable unused = () -> {};\nRunnable lambda =")
    edited = edited.replace("Thread thread = new Thread(() -> {});", "Thread thread = new Thread();")
    (tmp_path / SOURCE).write_text(edited)
    (before,) = own_sites(grapnel.watch(*java("hot")).process)
    (after,) = own_sites(grapnel.watch(*java("hot", path=compile_java(tmp_path / SOURCE, tmp_path))).process)
    assert frames_in(before, SOURCE)[1][0] != frames_in(after, SOURCE)[1][0]
    assert before["id"] == after["id"]


def test_the_jdks_own_services_are_the_runtimes(grapnel, java):
    process = grapnel.watch(*java("services"), options=["--max-running", "0"]).process
    names = " ".join(thread["name"] for thread in threads(process))
    assert "process reaper" in names and "ForkJoinPool.commonPool-worker-1" in names and own_sites(process) == []


def test_a_deep_stack_is_cut_and_says_so(grapnel, java):
    (site,) = own_sites(grapnel.watch(*java("deep")).process)
    assert len(site["managed_stack"]) == DEEPEST_STACK and site["stack_truncated"]


def test_a_failed_start_throws_as_usual_and_names_the_method(grapnel, java):
    run = grapnel.watch(*java("failures", "-Xlog:disable"))
    assert run.stdout == "refused\nno room\n"
    assert re.search(r"failed to create a thread.*started +Leaks\.startTwice", run.stderr, re.DOTALL)


def test_a_task_is_a_creator_and_the_threads_that_carry_it_are_the_runtimes(grapnel, java):
    process = grapnel.watch(*java("tasks")).process
    assert counts_by_creator(process, SOURCE) == [("Leaks.scheduleRefresh", 20, 20, 0)]


def test_stacks_are_read_without_address_randomisation_too(grapnel, java):
    """The JVM then lies so high that the stub of an entry patch has nowhere to go."""
    need("setarch")
    process = grapnel.watch("setarch", "-R", *java("names")).processes[-1]
    assert LONG_NAME + "renamed" in own_names(process) and all(frames_in(site, SOURCE) for site in own_sites(process))
