"""Run the manual's `segment` commands and Python examples as written: python docs/run_examples.py

What a page shows as printed must be printed, but for the seconds. Needs `segment`, GDAL and ffmpeg on
the PATH, and the Python package. `cargo test` runs the Rust examples.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def shell(script: str, folder: Path) -> str:
    """Run the script, and return all that it printed."""
    line = ["bash", "-eo", "pipefail", "-c", script]
    run = subprocess.run(line, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if run.returncode:
        sys.exit(run.stdout)
    return run.stdout


def blocks(text: str, language: str, start: str = "") -> str:
    return "".join(re.findall(rf"^```{language}\n((?:{start}).*?)^```", text, re.M | re.S))


def timeless(lines: str) -> set[str]:
    return set(re.sub(r" in [\d.]+ s$", "", lines, flags=re.M).splitlines())


@contextmanager
def results_of(page: Path) -> Iterator[Path]:
    """A temporary folder in which the examples of `page` have run."""
    text = page.read_text()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # Keeps the checksums of the examples' outputs out of the user's home.
        os.environ["XDG_STATE_HOME"] = str(folder / ".state")
        (folder / "samples").symlink_to(ROOT / "samples")
        printed = shell(blocks(text, "sh", "segment|gdal|ffmpeg|mkdir|cp|cat"), folder)
        if missing := timeless(blocks(text, "text")) - timeless(printed):
            sys.exit(f"{page.name} shows {missing}, and its commands printed:\n{printed}")
        subprocess.run([sys.executable, "-c", blocks(text, "python")], cwd=folder, check=True)
        yield folder


if __name__ == "__main__":
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        with results_of(page):
            print(f"{page.name}: ok", flush=True)
