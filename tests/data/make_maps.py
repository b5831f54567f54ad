"""Write the small maps that the tests read: python tests/data/make_maps.py

Needs numpy, pillow, tifffile and rasterio. The tests take their expected values from GDAL.
"""

from pathlib import Path

import numpy as np
import rasterio
import tifffile
from PIL import Image

HERE = Path(__file__).parent
UTM = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}


def fields(values, dtype):
    """Four square fields."""
    return np.kron(np.reshape(values, (2, 2)), np.ones((12, 12))).astype(dtype)


def gdal(name, bands, driver="GTiff", tags=None, **options):
    count, height, width = bands.shape
    with rasterio.open(HERE / name, "w", driver, width, height, count, dtype=bands.dtype, **(UTM | options)) as out:
        out.write(bands)
        out.update_tags(**(tags or {}))


def geo_tags(keys, corner=None, height=10):
    entries = [number for key, value in keys.items() for number in (key, 0, 1, value)]
    tags = [(34735, "H", 4 + len(entries), [1, 1, 0, len(keys), *entries])]
    if corner:
        tags += [(33550, "d", 3, (10, height, 0)), (33922, "d", 6, (0, 0, 0, *corner, 0))]
    return tags


def no_data():
    heights = fields([100, 150, 200, 250], "f4")
    heights[:, :2] = np.finfo("f4").min
    tifffile.imwrite(HERE / "map-rounded.tif", heights, extratags=[(42113, "s", 0, "-3.40282e+38")])
    bands = np.stack([fields([1000, 2000, 3000, 4000], "i2")] * 4)
    bands[3, 2:6, 2:6] = -9999
    gdal("map-band-gap.tif", bands, nodata=-9999, compress="deflate")
    infrared = fields([0, 80, 150, 220], "u1")
    gdal("map-infrared.tif", np.stack([fields([90] * 4, "u1")] * 3 + [infrared]), compress="deflate")
    colors = np.stack([fields([10, 10, 90, 200], "u1"), fields([20, 90, 20, 200], "u1"), fields([30] * 4, "u1")])
    gdal("map-color-gap.tif", colors, tags={"NODATA_VALUES": "10 20 30"}, compress="deflate")


def places():
    flat = np.full((20, 30), 50, "u1")
    feet = geo_tags({1024: 1, 1025: 1, 3072: 26943, 3076: 9003}, (6e6, 2.1e6))
    tifffile.imwrite(HERE / "map-feet.tif", flat, extratags=feet)
    tifffile.imwrite(HERE / "map-point.tif", flat, extratags=geo_tags({1024: 1, 1025: 2, 3072: 32633}))
    negative = geo_tags({1024: 1, 3072: 32633}, (5e5, 5e6), height=-10)
    tifffile.imwrite(HERE / "map-negative.tif", flat, extratags=negative)
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(flat).save(HERE / "map-turned.jpg", exif=exif)
    gdal("map-sidecar.png", flat[None], "PNG")
    gdal("map-sinusoidal.tif", flat[None], crs="+proj=sinu +R=6371007.181")
    gdal("map-geojp2.jp2", flat[None], "JP2OpenJPEG", gmljp2=False)
    gdal("map-gml.jp2", flat[None], "JP2OpenJPEG", geojp2=False)
    degrees = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.5, 0, 10, 0, -0.25, 50)}
    gdal("map-degrees.jp2", flat[None], "JP2OpenJPEG", geojp2=False, **degrees)
    tifffile.imwrite(HERE / "microns.tif", flat, imagej=True, resolution=(4, 4), metadata={"unit": "um"})


if __name__ == "__main__":
    no_data()
    places()
