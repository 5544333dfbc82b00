"""pytest's plugin for the sanitize preset: a report from the command fails the test during which it was written."""

import re
import shutil

import pytest

LEFT_OUT = {
    r"test_faults\.py.*(Calls|(Threads|Why|Trace)-)": "what the sanitizer needs for itself would fail too",
    r"test_limits\.py": "the shadow memory does not fit under a cap",
    r"test_(abi|aarch64.*|installing|libraries|newer_debian)\.py": "they build grapnel anew, or link it with another compiler's runtime",
    r"test_cc_(builds|ir|machine|source)\.py|test_(hooks|api_table|unwinding)\.py": "what they test is not sanitized",
    r"test_backtrace_agrees_with_glibc": "it needs the benchmarks' programs",
}


def pytest_collection_modifyitems(items):
    items[:] = (item for item in items if not re.search("|".join(LEFT_OUT), item.nodeid))


@pytest.fixture(scope="session")
def reports(build_directory):
    directory = build_directory / "reports"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    directory.chmod(0o1777)  # some tests change their user
    return directory


@pytest.fixture(autouse=True)
def no_sanitizer_report(reports):
    before = set(reports.iterdir())
    yield
    texts = [path.read_text(errors="replace") for path in set(reports.iterdir()) - before]
    assert not texts, "\n".join(texts)
