"""The dumps that a crashed kernel leaves through kexec: /proc/vmcore, and makedumpfile's filtered copies of it."""

import pytest
from harness import need, output_of
from kernels import ALL_SERIES, SLOW, Kernel, booted, is_in_order, names, places, places_in, stacks

from kernel_guest import PROMPT  # kernels.py puts it on the path

pytestmark = SLOW


@pytest.mark.parametrize("series", ALL_SERIES)
def test_a_crash_is_as_the_guest_printed_it(prefix, compiled, tmp_path, series):
    need("makedumpfile")
    vmcore = tmp_path / "vmcore"
    with vmcore.open("wb") as disk:
        disk.truncate(512 << 20)
    qemu = ["-m", "512", "-smp", "3", "-drive", f"file={vmcore},format=raw,if=none,id=disk"]
    qemu += ["-device", "nvme,drive=disk,serial=disk"]
    programs = [compiled("guest_kexec.c", "-static"), Kernel(series).image]
    with booted(series, "crashkernel=192M loglevel=1", qemu=qemu, programs=programs) as guest:
        guest.run("echo 0 >/sys/devices/system/cpu/cpu1/online; find init bin | cpio -o -H newc >/initramfs")
        parameters = "console=ttyS0 loglevel=0 nr_cpus=1 reset_devices no_timer_check"
        assert guest.run(f"guest_kexec /bin/vmlinuz-* /initramfs '{parameters}'") == ""
        guest.send("taskset 4 sh -c 'echo c >/proc/sysrq-trigger'")
        printed = places_in(guest.read_until(PROMPT).partition("<TASK>")[2].partition("</TASK>")[0])
        assert (
            guest.run(
                "until [ -b /dev/nvme0n1 ]; do sleep 0.1; done; dd if=/proc/vmcore of=/dev/nvme0n1 bs=1M conv=fsync status=none"
            )
            == ""
        )

    threads = stacks(prefix, "--core", vmcore, "--tasks")
    assert [cpu["tid"] for cpu in threads[:2]] == [0, 2]
    truth = printed[next(i for i, place in enumerate(printed) if place.startswith("sysrq_handle_crash")) :]
    assert places(threads[1])[-len(truth) :] == truth
    assert [task["frames"] for task in threads[2:] if task["name"] == "sh"] == [threads[1]["frames"]]
    assert is_in_order(["do_idle", "start_kernel"], names(threads[0]))
    assert all(thread["complete"] for thread in threads)
    # Debian 12's makedumpfile misreads 6.12's page flags, and would leave out pages that are in use.
    level = "31" if series == "6.1" else "1"
    for compression in ("-c", "-l"):
        output_of("makedumpfile", compression, "-d", level, vmcore, tmp_path / f"filtered{compression}")
        assert stacks(prefix, "--core", tmp_path / f"filtered{compression}", "--tasks") == threads
    vmcore.unlink()
