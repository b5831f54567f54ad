"""Run the manual's `segment` commands and Python examples as written: python docs/run_examples.py

Needs `segment`, GDAL and ffmpeg on the PATH, and the Python package. `cargo test` runs the Rust examples.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def shell(script: str, folder: Path) -> None:
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, check=True)


@contextmanager
def results_of(page: Path) -> Iterator[Path]:
    """A temporary folder in which the examples of `page` have run."""
    text = page.read_text()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "samples").symlink_to(ROOT / "samples")
        shell("".join(re.findall(r"^```sh\n((?:segment|gdal|ffmpeg).*?)^```", text, re.M | re.S)), folder)
        program = "".join(re.findall(r"^```python\n(.*?)^```", text, re.M | re.S))
        subprocess.run([sys.executable, "-c", program], cwd=folder, check=True)
        yield folder


if __name__ == "__main__":
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        with results_of(page):
            print(f"{page.name}: ok", flush=True)
