"""The dumps that a crashed kernel leaves through kexec: /proc/vmcore, and makedumpfile's filtered copies of it."""

import pytest
from harness import need
from kernels import ALL_SERIES, Kernel, is_in_order, names, need_guests, places, places_in, stacks

from kernel_guest import compress, crash  # kernels.py puts it on the path

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("series", ALL_SERIES)
def test_a_crash_is_as_the_guest_printed_it(prefix, compiled, tmp_path, series):
    need_guests()
    need("makedumpfile")
    vmcore = tmp_path / "vmcore"
    report = crash(Kernel(series), compiled("guest_kexec.c", "-static"), vmcore)
    printed = places_in(report.partition("<TASK>")[2].partition("</TASK>")[0])
    threads = stacks(prefix, "--core", vmcore, "--tasks")
    assert [cpu["tid"] for cpu in threads[:2]] == [0, 2]
    truth = printed[next(i for i, place in enumerate(printed) if place.startswith("sysrq_handle_crash")) :]
    assert places(threads[1])[-len(truth) :] == truth
    assert [task["frames"] for task in threads[2:] if task["name"] == "sh"] == [threads[1]["frames"]]
    assert is_in_order(["do_idle", "start_kernel"], names(threads[0]))
    assert all(thread["complete"] for thread in threads)
    for zlib_or_lzo in ("-c", "-l"):
        assert stacks(prefix, "--core", compress(vmcore, series, zlib_or_lzo), "--tasks") == threads
    vmcore.unlink()
