"""`grapnel bt` on Debian's kernels under QEMU. The truth is what each guest says of itself."""

import re
import subprocess

import pytest
from harness import TIMEOUT, await_state, need, output_of
from kernels import ALL_SERIES, booted, is_in_order, names, paused_idle, paused_when, places, places_in, run, stacks

LAST_FRAME = {"6.1": "secondary_startup_64_no_verify", "6.12": "common_startup_64"}


@pytest.fixture(scope="module", params=ALL_SERIES)
def series(request):
    return request.param


@pytest.fixture(scope="module")
def guest(series, compiled):
    with booted(series, "pti=on", programs=[compiled("guest_threads.c", "-static")]) as guest:
        guest.run("guest_threads &")
        await_state(lambda: "pipe_read" in guest.run("cat /proc/$!/task/*/stack"))
        yield guest


def test_idle_cpus_go_down_to_the_assembly_that_started_them(prefix, guest, series):
    symbol, following = guest.run(f"grep -m1 -A1 ' {LAST_FRAME[series]}$' /proc/kallsyms").splitlines()
    with paused_idle(guest) as addresses:
        first, second = stacks(prefix, "--remote", guest.stub)
        text = run(prefix, "bt", "--remote", guest.stub).stdout
    assert [int(cpu["frames"][0]["address"], 16) for cpu in (first, second)] == addresses
    assert first["complete"] and second["complete"]
    assert is_in_order(["default_idle_call", "do_idle", "rest_init", "start_kernel"], names(first))
    assert is_in_order(["do_idle", "start_secondary"], names(second))
    last = first["frames"][-1]
    assert last["function"] == LAST_FRAME[series]
    assert int(last["address"], 16) - int(last["function_offset"], 16) == int(symbol.split()[0], 16)
    assert int(last["address"], 16) <= int(following.split()[0], 16)
    assert re.search(r"lk!do_idle\+0x", text)


def tasks_of(guest):
    """By id: the name, the stack, and all that changes when the task runs."""
    script = "for t in /proc/[0-9]*/task/*; do echo = ${t##*/}; cat $t/comm $t/stack $t/status; done 2>/dev/null"
    found = re.findall(r"^= (\d+)\n(.*)\n((?:[^=].*\n)*)", guest.run(script), re.MULTILINE)
    return {int(tid): (name, places_in(rest), re.findall(r"(?:State|switches):.*", rest)) for tid, name, rest in found}


def places_outside_scheduler(guest):
    """/proc/PID/stack leaves the scheduler's own functions out."""
    ranges = [
        (guest.address_of(f"__{part}_text_start"), guest.address_of(f"__{part}_text_end")) for part in ("sched", "lock")
    ]

    def is_shown(frame):
        return not any(start <= int(frame["address"], 16) < end for start, end in ranges)

    return lambda task: places({"frames": filter(is_shown, task["frames"])})


def test_tasks_have_the_stacks_that_the_guest_shows(prefix, guest):
    before = tasks_of(guest)
    tasks = {task["tid"]: task for task in stacks(prefix, "--remote", guest.stub, "--tasks")[2:]}
    after = tasks_of(guest)
    shown = places_outside_scheduler(guest)
    assert set(before) & set(after) <= set(tasks)
    still = {tid: task for tid, task in before.items() if after.get(tid) == task and "running" not in task[2][0]}
    assert len(still) >= 20 and {"guest_threads", "reader"} <= {name for name, _, _ in still.values()}
    for tid, (name, stack, _) in still.items():
        assert (shown(tasks[tid]), tasks[tid]["complete"]) == (stack, True), name
        assert name[:7] == tasks[tid]["name"][:7]  # /proc adds to the names of the kernel's workers
    assert "do_idle" in names(tasks[0])


def test_a_stack_leads_through_a_module(prefix, guest):
    pid = int(guest.run("pidof kpktgend_0"))
    start = int(guest.run("grep ^pktgen /proc/modules").split()[5], 16)
    shown = places_outside_scheduler(guest)
    # It wakes ten times a second, so either look may miss its sleep.
    truth = await_state(lambda: places_in(guest.run(f"cat /proc/{pid}/stack")))
    with paused_idle(guest):
        (task,) = (task for task in stacks(prefix, "--remote", guest.stub, "--tasks") if task["tid"] == pid)
    assert shown(task) == truth and task["complete"]
    (frame,) = (frame for frame in task["frames"] if frame["module"] == "pktgen")
    assert frame["function"] == "pktgen_thread_worker"
    assert int(frame["address"], 16) - int(frame["module_offset"], 16) == start


def cpus_at_breakpoint(prefix, guest, address):
    need("gdb")
    commands = [f"target remote {guest.stub}", f"break *{address}", "continue", "delete", "disconnect"]
    try:
        output_of("gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands))
        return stacks(prefix, "--remote", guest.stub)
    finally:
        guest.ask("cont")


def test_a_stack_leads_out_of_a_retpoline(prefix, guest):
    assert "Retpolines" in guest.run("cat /sys/devices/system/cpu/vulnerabilities/spectre_v2")
    thunk = guest.address_of("__x86_indirect_thunk_rax")
    with paused_idle(guest):
        code = bytes.fromhex(run(prefix, "shell", "--remote", guest.stub, f"-cdb {thunk:x} 16").stdout[20:67])
    store = bytes.fromhex("48890424")  # mov %rax,(%rsp)
    for address in (thunk, thunk + code.index(store), thunk + code.index(store) + len(store)):
        cpus = cpus_at_breakpoint(prefix, guest, address)
        cpu = next(cpu for cpu in cpus if int(cpu["frames"][0]["address"], 16) == address)
        assert cpu["complete"] and re.search("startup_64|ret_from_fork|entry_SYSCALL|^asm_", names(cpu)[-1])


def test_a_stack_leads_off_the_interrupt_stack(prefix, guest):
    cpus = cpus_at_breakpoint(prefix, guest, guest.address_of("update_process_times"))
    cpu = next(cpu for cpu in cpus if places(cpu)[0] == "update_process_times+0x0")
    handlers = ["__sysvec_apic_timer_interrupt", "sysvec_apic_timer_interrupt", "asm_sysvec_apic_timer_interrupt"]
    assert is_in_order(handlers, names(cpu)) and cpu["complete"]


def test_the_kernel_is_found_when_every_cpu_is_in_user_mode(prefix, guest):
    assert "isolation: enabled" in guest.run("dmesg")
    guest.run("for mask in 1 2; do taskset $mask sh -c 'while :; do :; done' & done")
    await_state(lambda: guest.run("cat /proc/[0-9]*/comm").split().count("sh") == 2)
    try:
        with paused_when(guest, lambda cpu: "CPL=3" in cpu) as addresses:
            live = stacks(prefix, "--remote", guest.stub, "--tasks")
    finally:
        guest.run("killall sh")
    assert [[int(frame["address"], 16) for frame in cpu["frames"]] for cpu in live[:2]] == [[a] for a in addresses]
    assert all("user mode" in cpu["stopped_because"] for cpu in live[:2])
    assert [task["frames"] for task in live[2:] if task["name"] == "sh"] == [cpu["frames"] for cpu in live[:2]]
    assert [cpu["name"] for cpu in live[:2]] == ["sh", "sh"]
    assert all("do_idle" in names(task) and task["complete"] for task in live[2:4])


def without_notes(dump, owner):
    with dump.open("r+b") as file:
        head = file.read(16384)
        assert owner + b"\0" in head
        file.seek(0)
        file.write(head.replace(owner + b"\0", owner.lower() + b"\0"))
    return dump


@pytest.mark.parametrize("kind", ["elf", "only QEMU's notes", "only VMCOREINFO", "flattened", "kdump"])
def test_a_dump_gives_what_the_live_guest_does(prefix, guest, tmp_path, kind):
    with paused_idle(guest):
        live = stacks(prefix, "--remote", guest.stub, "--tasks")
        dump = guest.dump(guest.directory / "dump", "kdump-zlib" if kind in ("flattened", "kdump") else "elf")
    if kind.startswith("only"):
        without_notes(dump, b"QEMU" if kind.endswith("VMCOREINFO") else b"VMCOREINFO")
    if kind == "kdump":
        need("makedumpfile")
        with dump.open("rb") as flattened:
            dump = tmp_path / "rearranged"
            subprocess.run(["makedumpfile", "-R", dump], stdin=flattened, check=True, timeout=TIMEOUT)
    assert stacks(prefix, "--core", dump, "--tasks") == live
    dump.unlink()


def test_the_guest_is_left_as_it_was_found(prefix, guest):
    stacks(prefix, "--remote", guest.stub)
    assert guest.run("echo alive") == "alive\n"
    try:
        stacks(prefix, "--remote", guest.stub, "--keep-stopped")
        assert not guest.is_running()
        stacks(prefix, "--remote", guest.stub)
        assert not guest.is_running()
    finally:
        guest.ask("cont")


def test_gdb_reads_virtual_memory_afterwards(prefix, guest):
    need("gdb")
    banner = guest.address_of("linux_banner")
    with paused_idle(guest):
        stacks(prefix, "--remote", guest.stub)
        text = output_of("gdb", "-nx", "-batch", f"-ex=target remote {guest.stub}", f"-ex=x/s {banner}")
    assert f"Linux version {guest.kernel.release}" in text


@pytest.mark.parametrize(
    "series, parameter, cpu", [("6.1", "rodata=off", "qemu64"), ("6.12", "pti=off", "qemu64,+la57")], ids=str
)
def test_a_panic_on_the_nmi_stack_is_as_the_guest_prints_it(prefix, series, parameter, cpu):
    with booted(series, "unknown_nmi_panic loglevel=1", parameter, qemu=["-cpu", cpu]) as guest:
        assert ("la57" in cpu) == ("57 bits virtual" in guest.run("cat /proc/cpuinfo"))
        with paused_idle(guest):
            guest.ask("inject-nmi")
        report = guest.read_until(b" ]---\n")
        guest.ask("stop")
        cpus = stacks(prefix, "--remote", guest.stub)
    printed = places_in(report.partition("<NMI>")[2].partition("</TASK>")[0])
    # The function that printed this has gone on since.
    truth = printed[1 + next(i for i, place in enumerate(printed) if "panic" in place) :]
    # The registers of a frame are printed again wherever the kernel's walk meets them.
    truth = list(dict.fromkeys(truth))
    cpu = cpus[int(re.search(r"CPU: (\d+)", report)[1])]
    assert places(cpu)[-len(truth) :] == truth and cpu["complete"]
    assert is_in_order(["nmi_panic", "exc_nmi"], names(cpu))
