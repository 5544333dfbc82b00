"""Leaks threads in known ways. The first argument names the scenario. It ends by _exit, or Python would join them."""

import _thread
import ctypes
import gc
import os
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

LONG_NAME = "connection-keeper-for-the-orders-database-"
never = threading.Event()
pools = []


def await_threads(count):
    """join may return a little before the system's thread ends."""
    while len(os.listdir("/proc/self/task")) != count + 1 + ("GRAPNEL_EMULATED_CPU" in os.environ):  # qemu-user has one
        time.sleep(0.001)


def export_report():
    pools.append(ThreadPoolExecutor(2, "export"))
    for _ in range(2):
        pools[-1].submit(never.wait)  # line: export


def poll():
    threading.Thread(target=never.wait, name="poller").start()  # line: poll


def schedule_refresh():
    threading.Timer(3600, print).start()  # line: timer


def bare():
    _thread.start_new_thread(never.wait, ())  # line: bare


def tidy_pool():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int)


def pools_and_threads():
    for _ in range(3):
        export_report()  # line: requests
    poll()
    for _ in range(4):
        schedule_refresh()
    for _ in range(2):
        bare()
    tidy_pool()
    await_threads(13)


def names():
    for i in range(100):
        thread = threading.Thread(name=f"{LONG_NAME}done-{i}")
        thread.start()
        thread.join()
    for name in [LONG_NAME + "1", LONG_NAME + "2", '\x1b[2J"\xe9\U0001f9f5', "x" * 500]:
        threading.Thread(target=never.wait, name=name).start()
    await_threads(4)


def start_and_join():
    thread = threading.Thread()
    thread.start()
    thread.join()


def hot():
    for _ in range(500):
        start_and_join()


def deep(depth=300):
    return deep(depth - 1) if depth else poll()


class Watchful(threading.Thread):
    def __getattribute__(self, name):
        if name in ("_name", "__dict__") and sys._getframe(1).f_code.co_name == "start":
            print("asked for", name)
        return super().__getattribute__(name)


def unharmed():
    """Prints what could show a trace of having been read."""
    code = start_and_join.__code__
    watched = [code, code.co_name, code.co_filename, LONG_NAME]
    hot()
    await_threads(0)
    before = [sys.getrefcount(each) for each in watched]
    blocks = sys.getallocatedblocks()
    hot()
    await_threads(0)
    print("references", [sys.getrefcount(each) for each in watched] == before)
    print("memory", sys.getallocatedblocks() - blocks < 250)

    thread = Watchful(name="lone surrogate \ud800")
    exec(compile("thread.start()", "file \udcff", "exec"), {"thread": thread})
    thread.join()
    await_threads(0)
    reference = weakref.ref(thread)
    del thread
    print("freed", reference() is None, "collecting", gc.isenabled())
    gc.disable()
    start_and_join()
    print("collecting", gc.isenabled())


def native():
    ctypes.PyDLL(sys.argv[2]).start_native()  # line: with the GIL
    ctypes.CDLL(sys.argv[2]).start_native()


def forked():
    poll()
    if os.fork():
        os.wait()
    else:
        schedule_refresh()


def preforks():
    for jobs in 9 * [[poll]] + [2 * [poll], [schedule_refresh]]:
        if not os.fork():
            for job in jobs:
                job()
            return
        os.wait()


def feed(prefixes):
    pools.extend(ThreadPoolExecutor(1, prefix) for prefix in prefixes)
    for pool in pools:
        pool.submit(never.wait)


def fed_together():
    feed(["orders", "orders7", "orders-af12", "orders-9f", "billing", *20 * [""]])


def for_each_tenant():
    feed("tenant-" + letter for letter in "abcdefghijklmnopqrstuvwxyz")


def requests():
    print("ready", flush=True)
    for _ in sys.stdin:
        schedule_refresh()
        print("done", flush=True)


globals()[sys.argv[1]]()
sys.stdout.flush()
os._exit(0)
