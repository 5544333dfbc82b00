"""Usage: main.py BUILD-DIRECTORY [NAME]. Prints Markdown tables."""

import sys
from pathlib import Path

import bench_hooks
import bench_threads
import bench_unwind

BENCHMARKS = {
    "threads": [bench_threads.main, bench_unwind.main],
    "unwind": [bench_unwind.main],
    "hooks": [bench_hooks.main],
}

if __name__ == "__main__":
    name = sys.argv[2] if len(sys.argv) > 2 else "threads"
    if name not in BENCHMARKS:
        sys.exit(f"there is no benchmark '{name}': choose {', '.join(BENCHMARKS)}")
    for benchmark in BENCHMARKS[name]:
        benchmark(Path(sys.argv[1]).resolve())
