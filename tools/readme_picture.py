"""Makes docs/threads-page.png, the README's picture of the HTML page. Usage: readme_picture.py BUILD-DIRECTORY"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PICTURE = ROOT / "docs/threads-page.png"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


def main(build: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "threads.html")
        flags = ["-g", "-pthread", "-D_GNU_SOURCE", f"-fdebug-prefix-map={ROOT}=."]
        subprocess.run(["cc", *flags, "examples/service.c", "-o", f"{scratch}/service"], cwd=ROOT, check=True)
        service = ["./service", "10"]
        subprocess.run([build / "bin/grapnel", "threads", "-o", page, "--", *service], cwd=scratch, check=True)
        options = ["--headless", "--disable-gpu", "--no-sandbox", "--hide-scrollbars", "--window-size=1200,780"]
        files = [f"--user-data-dir={scratch}/browser", f"--screenshot={PICTURE}", page.as_uri()]
        subprocess.run(["chromium", *options, *OFFLINE, *files], check=True, stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
