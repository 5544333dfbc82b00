"""`grapnel report`: each format in the hands of its real reader, and files that are not whole."""

import ctypes
import gzip
import json
import re
import shutil
import struct
from pathlib import Path

import pytest
from browser import Browser
from harness import need, output_of, require
from tracing import Tracer, nanoseconds

SPIKE = {"main;spike;request;leaf": 1000, "main;spike;request;slow_path;usleep": 1}
HEADER_SIZE, FRAME = 20, struct.Struct("<5I")
CALLS_BLOCK = 6


@pytest.fixture(scope="module")
def recorded(prefix, compiled, tmp_path_factory):
    tracer = Tracer(prefix, tmp_path_factory.mktemp("recorded"))
    tracer.trace(compiled("traced.c"), "spike")
    tracer.trace(compiled("traced.c"), "threads", 200_000, options=("-o", "threads.trace"))
    return tracer


@pytest.mark.parametrize(
    "key, first", [("total", "traced!main"), ("self", "libc!usleep"), ("calls", "traced!leaf"), ("name", "traced!leaf")]
)
def test_text_is_sorted(recorded, key, first):
    heading, _, columns, row, *_ = recorded.report("--sort", key).splitlines()
    assert "2,018 calls in 1 thread" in heading and row.endswith(f" {first}")
    assert columns.split() == ["total", "self", "calls", "min", "mean", "max", "function"]


def test_times_add_up(recorded):
    functions = recorded.functions()
    request = functions["request"]
    assert abs(sum(function["self_ns"] for function in functions.values()) - functions["main"]["total_ns"]) < 10
    assert request["min_ns"] <= request["mean_ns"] == request["total_ns"] // 1000 < 0.2e9 <= request["max_ns"]


def test_tree_shows_the_calls_in_order(recorded):
    thread, *lines = recorded.report("--format", "tree", "--min-time", "150 ms").splitlines()
    names = ["main", "spike", "request", "slow_path"]
    assert re.fullmatch(r"thread (\d+) \(traced\) of /.*/traced \(pid \1\)", thread)
    assert [line[13:] for line in lines] == [
        *(f"{'  ' * depth}{name} {{" for depth, name in enumerate(names)),
        "        usleep",
        *(f"{'  ' * depth}}} {name}" for depth, name in reversed(list(enumerate(names)))),
    ]
    assert all(nanoseconds(line[:11].strip()) >= 0.2e9 for line in lines[4:])


def test_slowest_finds_the_spike_with_its_callers_and_its_cause(recorded):
    text = recorded.report("--slowest", "1")
    assert re.search(
        r"ms in traced!request, whose other calls average .*\n.*\n  callers  traced!spike\n +traced!main\n  inside .*slow_path\n.*usleep\n$",
        text,
    )
    (spike,) = recorded.json("--slowest", "1")["slowest"]
    assert (spike["function"], spike["callers"]) == ("request", ["spike", "main"])
    assert [(call["function"], call["depth"]) for call in spike["inside"]] == [
        ("leaf", 1),
        ("slow_path", 1),
        ("usleep", 2),
    ]


def test_folded_is_read_by_flamegraph(recorded):
    scripts = (
        list(Path("/usr").glob("*/**/NYTProf/flamegraph.pl"))
        if not shutil.which("flamegraph.pl")
        else ["flamegraph.pl"]
    )
    require(scripts, "flamegraph.pl")
    picture = output_of("perl", shutil.which(scripts[0]) or scripts[0], input=recorded.report("--format", "folded"))
    (amount,) = re.findall(r"<title>usleep \(([\d,]+) ", picture)
    assert int(amount.replace(",", "")) == recorded.functions()["usleep"]["total_ns"]


def test_pprof_is_read_by_pprof(recorded, tmp_path):
    need("go")
    recorded.report("-o", tmp_path / "calls.pprof")
    assert gzip.decompress((tmp_path / "calls.pprof").read_bytes())
    listing = output_of(
        "go", "tool", "pprof", "-symbolize=none", "-sample_index=calls", "-traces", tmp_path / "calls.pprof"
    )
    samples = [sample.split() for sample in re.split(r"-+\+-+\n", listing)[1:-1]]
    assert SPIKE.items() <= {";".join(reversed(sample[1:])): int(sample[0]) for sample in samples}.items()


def test_timeline_is_read_by_chromes_trace_engine(recorded, tmp_path):
    """DevTools in Debian's Chromium holds the reader that its Performance panel uses."""
    recorded.report("--format", "perfetto", "-o", tmp_path / "calls.json")
    with Browser(tmp_path) as browser:
        browser.open("devtools://devtools/bundled/devtools_app.html")
        slices = browser.evaluate(
            """(async events => {
                const {TraceModel} = await import("./models/trace/trace.js");
                const model = TraceModel.Model.createWithAllHandlers();
                await model.parse(events);
                const parsed = model.parsedTrace();
                return (parsed.data ?? parsed).Renderer.processes.values().flatMap(process => process.threads.values())
                    .flatMap(thread => thread.entries).map(entry => [entry.name, entry.dur]).toArray();
            })(%s.traceEvents)"""
            % (tmp_path / "calls.json").read_text()
        )
    assert sum(name == "leaf" for name, _ in slices) == 1000
    assert abs(dict(slices)["usleep"] * 1000 - recorded.functions()["usleep"]["total_ns"]) < 5


def test_page_zooms_searches_and_sorts(recorded, tmp_path):
    recorded.report("threads.trace", "-o", tmp_path / "calls.html")
    assert (tmp_path / "calls.html").stat().st_size < 20_000
    boxes = '[...document.querySelectorAll("#graph div")]'
    box = f'{boxes}.find(box => box.textContent == "leaf")'
    first_cell = 'document.querySelector("tbody td").textContent'
    with Browser(tmp_path) as browser:
        browser.open((tmp_path / "calls.html").as_uri())
        assert {"all", "main", "worker", "leaf"} <= set(browser.evaluate(f"{boxes}.map(box => box.textContent)"))
        assert "800,000 calls" in browser.evaluate(f"{box}.title") and browser.evaluate(f"{box}.style.width") != "100%"
        browser.click(box)
        assert browser.evaluate(f"{box}.style.width") == "100%"
        browser.click('document.getElementById("reset")')
        browser.click('[...document.querySelectorAll("th")].find(head => head.textContent == "calls")')
        assert browser.evaluate(first_cell) == "leaf"
        browser.click('document.getElementById("search")')
        browser.type("WORK")
        assert browser.evaluate('[...document.querySelectorAll(".match")].map(box => box.textContent)') == ["worker"]
        assert browser.evaluate(first_cell) == "worker"


def test_names_stay_text(prefix, compiled, tmp_path):
    name = "</script><script>document.title='run'</script>;\x1b[2J\udcff"
    shutil.copy(compiled("traced.c"), tmp_path / "app")
    output_of("objcopy", "--redefine-sym", f"fib={name}", "app", cwd=tmp_path)
    tracer = Tracer(prefix, tmp_path)
    assert "\x1b" not in tracer.trace("./app", "recursion", 25).stderr
    for form in "text", "tree", "folded", "json", "perfetto":
        assert "\x1b" not in tracer.report("--format", form)
    assert max(line.count(";") for line in tracer.report("--format", "folded").splitlines()) == 26
    tracer.report("-o", "page.html")
    with Browser(tmp_path) as browser:
        browser.open((tmp_path / "page.html").as_uri())
        assert name[:30] in browser.evaluate("document.getElementById('rows').textContent")
        assert browser.evaluate("document.title") != "run"


def blocks_of(data):
    at = HEADER_SIZE
    while at < len(data):
        kind, head_size, body_size, *_ = FRAME.unpack_from(data, at)
        yield kind, at + FRAME.size + head_size, body_size
        at += FRAME.size + head_size + body_size


@pytest.mark.parametrize(
    "harm, words", [("cut", "truncated"), ("flip", "corrupt: 1 block is"), ("newer", "newer grapnel")]
)
def test_what_is_readable_is_given(recorded, tmp_path, harm, words):
    data = bytearray((recorded.directory / "threads.trace").read_bytes())
    _, start, size = sorted((block for block in blocks_of(data) if block[0] == CALLS_BLOCK and block[2] > 1000))[-1]
    if harm == "cut":
        del data[start + size // 2 :]
    else:
        data[start + size // 2 if harm == "flip" else HEADER_SIZE - 4] ^= 2
    (tmp_path / "harmed").write_bytes(data)
    done = recorded.run("report", "--format", "json", tmp_path / "harmed")
    report = json.loads(done.stdout)
    assert words in done.stderr and not report["complete"]
    assert 500_000 < report["calls"] and (report["calls"] < 800_000) == (harm != "newer")


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["nothing"], 1, "No such file"),
        (["/etc/passwd"], 1, "not a trace"),
        (["--thread", "1"], 1, "no calls of that thread"),
        (["-o", "grapnel.trace"], 1, "the trace itself"),
        (["--format", "xml"], 2, "no format 'xml'"),
        (["--sort", "size"], 2, "cannot sort"),
        (["--slowest", "3", "--format", "folded"], 2, "--slowest"),
        (["a", "b"], 2, "more than one file"),
    ],
)
def test_bad_input(recorded, arguments, status, words):
    assert words in recorded.run("report", *arguments, status=status).stderr


def varints(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number >= 128:
            encoded.append(number & 127 | 128)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def test_file_of_version_1_as_the_format_page_describes_it(recorded, tmp_path):
    """Written here from that page alone. Every later release must read it."""

    xxhash = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    xxhash.argtypes, xxhash.restype = (ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64), ctypes.c_uint64

    def block(kind, head, body=b""):
        fields = struct.pack("<4I", kind, len(head), len(body), xxhash(body, len(body), 0) & 0xFFFFFFFF)
        return fields + struct.pack("<I", xxhash(head, len(head), xxhash(fields, 16, 0)) & 0xFFFFFFFF) + head + body

    def call(ticks, function):
        return varints(ticks * 2 + 1, 8 + function * 2)

    events = call(0, 0) + call(100, 1) + varints(300 * 2) + call(50, 1) + varints(150 * 2 + 1, 0)
    (tmp_path / "old").write_bytes(
        b"GRAPNEL TRACE\r\n\0" + struct.pack("<I", 1)
        + block(1, varints(0, 0, 0) + b"./app\0")
        + block(2, varints(1) + b"/opt/app\0abcd\0")
        + block(3, varints(0, 1, 0x1000, 0) + b"main\0\0" + varints(1, 0x2000, 0) + b"work\0_Z4worki\0")
        + block(4, varints(1) + b"tiny\0too short\0")
        + block(6, varints(1, 0, 41, 41, 1, 0, 2000, 4000, 2000) + b"app\0", varints(1000, 0) + events)
        + block(7, varints(0, 0, 0, 0, 4000, 2000))
    )  # fmt: skip
    report = recorded.json(tmp_path / "old")
    times = [
        [function[key] for key in ("function", "calls", "total_ns", "self_ns", "unfinished")]
        for function in report["functions"]
    ]
    assert times == [["main", 1, 500, 275, 1], ["work", 2, 225, 225, 0]]
    assert report["complete"] and report["skipped"] == [
        {"function": "tiny", "module": "/opt/app", "reason": "too short"}
    ]


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_trace_can_come_through_a_pipe(recorded, path):
    piped = recorded.report(path, input=(recorded.directory / "threads.trace").read_bytes(), text=False)
    assert piped.decode() == recorded.report("threads.trace")


def test_heading_counts_the_threads_whose_calls_are_shown(recorded):
    assert "0 calls in 0 threads" in recorded.report("threads.trace", "--min-time", "100s")


@pytest.mark.parametrize("options", [("--top", "3", "--format", "tree"), ("-o", "flames.svg")])
def test_what_a_format_cannot_do_is_refused(recorded, options):
    assert recorded.run("report", *options, status=2).stdout == ""
