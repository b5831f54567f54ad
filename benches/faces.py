"""Score posters of photos with faces, and update the table in docs/quality.md.

    python benches/faces.py FOLDER

FOLDER holds BSDS500's train/images and val/images, with faces.json and its scorer faces.py. Needs numpy, pillow and
scikit-image.
"""

import re
import subprocess
import sys
from pathlib import Path

from common import SEGMENT, build, publish, table

# The rows of the table, each with the flags that it adds. The scorer puts a box around each face for {boxes}.
ROWS = {
    "`--preset poster`": "",
    "with a `--detail` box on each face": "{boxes}",
    "with `--detail none`": "--detail none",
}


def score(folder: Path, flags: str) -> list[str]:
    """Return the error on the faces, and the whole picture's PSNR, border length and number of shapes."""
    scorer = [sys.executable, folder / "faces.py", folder / "faces.json", *folder.glob("*/images")]
    command = [SEGMENT, *f"{{in}} --preset poster --no-curves -o {{out}} {flags}".split()]
    line = subprocess.run(list(map(str, [*scorer, "--", *command])), check=True, capture_output=True, text=True).stdout
    return re.findall(r"[\d.]+", line)


def main() -> None:
    build()
    rows = [[name, *score(Path(sys.argv[1]), flags)] for name, flags in ROWS.items()]
    publish("quality.md", "faces", table(["", "face error, ΔE ↓", "PSNR, dB ↑", "border ↓", "shapes ↓"], rows))


if __name__ == "__main__":
    main()
