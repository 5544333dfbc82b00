"""Usage: main.py BUILD-DIRECTORY [NAME]. Runs bench_NAME.py, or all of them, and prints Markdown tables."""

import sys
from importlib import import_module
from pathlib import Path

NAMES = sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py"))

if __name__ == "__main__":
    for name in sys.argv[2:] or NAMES:
        if name not in NAMES:
            sys.exit(f"there is no benchmark '{name}': choose {', '.join(NAMES)}")
        import_module(f"bench_{name}").main(Path(sys.argv[1]).resolve())
