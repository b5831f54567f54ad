"""Time the filter on the GPU and on the CPU, and update the table in docs/gpu.md.

    python benches/gpu.py [SEGMENT]

SEGMENT is the path of a `segment` that was built with the feature `gpu`. Without it, one is built.
Needs numpy and pillow.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import ROOT, SEGMENT, publish, table

PHOTO = ROOT / "samples/sunset.jpg"
# Number of runs for each device and radius. The fastest is reported.
RUNS = 3


def best_run(program: Path, device: str, radius: int) -> dict[str, Any]:
    """Filter the photo several times on a device, and return the fastest run's JSON report.

    The filter's time in the report does not include opening the device.
    """
    outputs = ["--smoothed", f"{device}.ppm", "--report", "-"]
    command = list(map(str, [program, "-q", PHOTO, "-s", radius, "--device", device, *outputs]))
    reports = [json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) for _ in range(RUNS)]
    return min(reports, key=lambda report: report["seconds"]["filter"])


def main() -> None:
    program = Path(sys.argv[1]).resolve() if sys.argv[1:] else SEGMENT
    if not sys.argv[1:]:
        subprocess.run(["cargo", "build", "-q", "--release", "--features", "gpu"], cwd=ROOT, check=True)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for radius in (8, 32):
            gpu = best_run(program, "gpu", radius)
            cpu = best_run(program, "cpu", radius)
            if Path("gpu.ppm").read_bytes() != Path("cpu.ppm").read_bytes():
                sys.exit(f"the GPU's bytes differ from the processor's at -s {radius}")
            rows.append([f"`-s {radius}`", *(f"{report['seconds']['filter']:.2f}" for report in (gpu, cpu))])
            if gpu["device"]["is_software"]:
                sys.exit(f"the bytes are equal, but {gpu['device']['adapter']} is software, and its time is no figure")
    header = ["seconds for 12 megapixels", gpu["device"]["adapter"], f"{os.cpu_count()} cores"]
    publish("gpu.md", "timing", table(header, rows))


if __name__ == "__main__":
    main()
