"""Time a simulated satellite scene of four bands, and update the table in docs/speed.md.

    python benches/scene.py

Needs numpy, pillow, rasterio and GNU time.
"""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from common import build, mosaic, peak_bytes, publish, table

# The scene's side in pixels. Its area is a quarter of a Sentinel-2 tile's.
SIDE = 5490
# The scene's coordinate system and geotransform: 10 m pixels in UTM zone 33N.
GEOREFERENCING = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 4_200_000)}
# One file for each band, named as Sentinel-2 names blue, green, red and near infrared.
BANDS = ["B02.jp2", "B03.jp2", "B04.jp2", "B08.jp2"]
# The flags of each run, and the path of the GeoPackage that it writes.
RUNS = {"-m 50 --regions 5000,50000 --measure dem.tif": "{cut}.gpkg", "--superpixels 500000": "all.gpkg"}


def save(name: str, band: np.ndarray, **options: object) -> None:
    """Write one band as a georeferenced raster. `options` go to `rasterio.open`."""
    with rasterio.open(
        name, "w", width=SIDE, height=SIDE, count=1, dtype=band.dtype, **GEOREFERENCING, **options
    ) as file:
        file.write(band, 1)


def main() -> None:
    build()
    photo = mosaic(SIDE, SIDE).astype("u2") * 16
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, band in zip(BANDS, [*np.moveaxis(photo, 2, 0), 4080 - photo[..., 1]], strict=True):
            save(name, band, driver="JP2OpenJPEG", reversible="YES", quality=100)
        save("dem.tif", photo[..., 0].T.astype("f4"))
        for options, path in RUNS.items():
            peak = peak_bytes(*BANDS, "--stack", *options.split(), "--polygons", path, "--report", "report.json")
            report = json.loads(Path("report.json").read_text())
            seconds = report["seconds"]
            segmenting = sum(seconds.values()) - seconds["read"] - seconds["write"]
            times = (f"{time:.1f}" for time in (seconds["read"], segmenting, seconds["write"]))
            rows.append([f"`{options}`", f"{report['fine_regions']:,}", *times, f"{peak / 1e9:.1f}"])
    header = ["to GeoPackage", "fine regions", "read, s", "segment, s", "measure and write, s", "peak, GB"]
    publish("speed.md", "tile", table(header, rows))


if __name__ == "__main__":
    main()
