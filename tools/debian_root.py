"""Makes Debian roots from the machine's own apt sources, and runs commands in them. Needs root."""

import functools
import hashlib
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

CACHE = Path(__file__).resolve().parent.parent / "build/roots"


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def mirror() -> str:
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Identifier: Packages"]
    if not (found := output_of(*query).split()):
        raise RuntimeError("apt knows no Debian mirror: add one to its sources, and run `apt-get update`")
    return found[0]


def apt_settings() -> list[str]:
    """How this machine reaches its mirror, and what it checks there."""
    lines = output_of("apt-config", "dump", "--no-empty", "Acquire").splitlines()
    return [line for line in lines if line.lower().startswith(("acquire::http", "acquire::check-"))]


@functools.cache
def apt_for(suite: str) -> list[str]:
    """Options that show apt-get and apt-cache only `suite`, by lists of their own. This alone needs no root."""
    state = CACHE / f"apt-{suite}"
    (state / "lists/partial").mkdir(parents=True, exist_ok=True)
    source = f"deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror()} {suite} main\n"
    (state / "sources.list").write_text(source)
    settings = [f"Dir::Etc::SourceList={state}/sources.list", "Dir::Etc::SourceParts=/dev/null", f"Dir::Cache={state}"]
    settings += [f"Dir::State::Lists={state}/lists", "APT::Sandbox::User=", "Acquire::Languages=none"]
    options = [f"--option={setting}" for setting in settings]
    output_of("apt-get", "update", "-qq", *options)
    return options


def make_root(suite: str, packages: Iterable[str] = (), architecture: str = "", variant: str = "apt") -> Path:
    """Cached; it appears whole or not at all. `variant` is mmdebstrap's: "extract" only unpacks `packages` and what
    they depend on, so it needs no emulator for another `architecture`."""
    architecture = architecture or output_of("dpkg", "--print-architecture").strip()
    included = sorted(set(packages))
    digest = hashlib.sha256(" ".join([variant, *included]).encode()).hexdigest()[:12]
    root = CACHE / f"{suite}-{architecture}-{digest}"
    if not root.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        options = [f"--variant={variant}", f"--architectures={architecture}", "--skip=check/qemu"]
        options += ["--dpkgopt=force-unsafe-io"] if variant != "extract" else []
        options += [f"--include={package}" for package in included]
        options += [f"--aptopt={setting}" for setting in apt_settings()]
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            new = Path(scratch, "root")
            subprocess.run(["unshare", "--mount", "mmdebstrap", "--quiet", *options, suite, new, mirror()], check=True)
            new.rename(root)
    return root


def entering(root: Path, shared: Iterable[Path] = (), changes: Path | None = None) -> list[str]:
    """Goes before a command that is to run in `root`, which needs the package mount, with a bare environment.
    Its mounts and processes end with it. It sees the `shared` directories where they are here. With `changes`, it
    writes there and leaves `root` as it is."""
    arguments = [Path(__file__).with_name("enter_root.sh"), root, changes or "", *shared]
    return ["unshare", "--mount", "--pid", "--fork", "--kill-child", *map(str, arguments), "--"]
