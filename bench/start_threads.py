"""Usage: start_threads.py COUNT DEPTH. Prints the nanoseconds to start and join a thread, once the code is warm."""

import sys
import threading
import time


def measure(count: int, depth: int) -> int:
    if depth > 0:
        return measure(count, depth - 1)
    start = time.perf_counter_ns()
    for _ in range(count):
        thread = threading.Thread()
        thread.start()
        thread.join()
    return (time.perf_counter_ns() - start) // count


if __name__ == "__main__":
    measure(int(sys.argv[1]) // 2, int(sys.argv[2]))
    print(measure(int(sys.argv[1]), int(sys.argv[2])))
