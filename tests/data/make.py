"""Write the small files that the format tests read: python tests/data/make.py

Needs numpy, pillow, tifffile and imagecodecs. Beside each file, a .npy holds the samples that it should
give, with alpha last.
"""

from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

HERE = Path(__file__).parent


def waves(bands, dtype="uint8"):
    y, x, band = np.mgrid[:18, :21, :bands]
    unit = 0.5 + 0.4 * np.sin(x / 9 + band) * np.cos(y / 7 + band / 2)
    top = 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    return ((unit - 0.5 * (np.dtype(dtype).kind == "i")) * top).astype(dtype).squeeze()


def expect(name, samples):
    np.save(HERE / f"{name}.npy", np.ascontiguousarray(samples))
    return HERE / name


def tiffs():
    def write(name, expected, stored=None, **options):
        tifffile.imwrite(expect(name, expected), expected if stored is None else stored, **options)

    rgb, grey, six, two = waves(3), waves(1), waves(6, "int16"), waves(2, "uint16")
    tiles = {"tile": (16, 16), "photometric": "minisblack"}
    write("planar.tif", six, np.moveaxis(six, 2, 0), planarconfig="separate", compression="zlib", **tiles)
    write("float.tif", waves(1, "float32"), compression="lzw", predictor=True, **tiles)
    write("half.tif", waves(1, "float16").astype("float32"), waves(1, "float16"))
    write("big.tif", waves(1, "uint32"), bigtiff=True, byteorder=">", compression="zstd")
    write("infrared.tif", waves(4), photometric="rgb", extrasamples=["unspecified"])
    write("alpha.tif", waves(4), photometric="rgb", extrasamples=["unassalpha"])
    write("lossy-jpeg.tif", rgb, photometric="rgb", compression="jpeg")
    write("white.tif", grey, 255 - grey, photometric="miniswhite")
    write("bilevel.tif", (grey > 128).astype("uint8") * 255, grey > 128, photometric="minisblack")
    table = np.stack([np.arange(256), np.arange(256)[::-1], np.arange(256) // 2])
    write("palette.tif", table.T[grey].astype("uint8"), grey, colormap=(table * 257).astype("uint16"))
    write("inks.tif", rgb, np.dstack([255 - rgb, 0 * grey]), photometric="separated")
    write("turned.tif", grey, np.rot90(grey), extratags=[(274, "H", 1, 6)])
    stack = np.stack([np.moveaxis(two, 2, 0), np.moveaxis(two, 2, 0) // 2])
    write("imagej.tif", two, stack, imagej=True, metadata={"axes": "ZCYX"})
    write("imagej-run.tif", two, stack, imagej=True, truncate=True, byteorder=">", metadata={"axes": "ZCYX"})
    write("ome.tif", two, stack.swapaxes(0, 1), ome=True, metadata={"axes": "CZYX"})
    with tifffile.TiffWriter(expect("overview.tif", grey)) as file:
        file.write(grey)
        file.write(grey[::2, ::2], subfiletype=1)
    scene = np.where(np.arange(21) < 2, -9999, np.where(np.arange(21) < 11, 5, 900)) + np.zeros((18, 1))
    keys = (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)
    geo = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)), (34735, "H", 12, keys)]
    write("geo.tif", scene.astype("int16"), extratags=[*geo, (42113, "s", 0, "-9999")])
    items = '<Item name="SCALE" sample="0" role="scale">0.5</Item><Item name="STATISTICS_MEAN" sample="0">3</Item>'
    gdal = [(42113, "s", 0, "-9999"), (42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>")]
    sparse, block = np.full((18, 21), -9999, "int16"), np.full((16, 16), 7, "int16")
    sparse[:16, :16] = sparse[16:, :16] = 7
    shape = {"shape": sparse.shape, "dtype": "int16"}
    write("sparse.tif", sparse, iter([block, None, block, None]), extratags=gdal, **shape, **tiles)


def pictures():
    rgb, grey = waves(3), waves(1)
    photo = Image.fromarray(rgb)
    photo.save(expect("lossy-progressive.jpg", rgb), quality=95, progressive=True)
    photo.convert("CMYK").save(expect("lossy-inks.jpg", rgb), quality=95)
    photo.save(expect("plain.bmp", rgb))
    Image.fromarray(waves(4)).save(expect("alpha.webp", waves(4)), lossless=True)
    Image.fromarray(waves(1, "uint16")).save(expect("deep.pgm", waves(1, "uint16")))
    undo = [np.fliplr, lambda a: a[::-1, ::-1], np.flipud, lambda a: a.swapaxes(0, 1), np.rot90]
    undo += [lambda a: a[::-1, ::-1].swapaxes(0, 1), lambda a: np.rot90(a, -1)]
    for orientation, turn in enumerate(undo, 2):
        exif = Image.Exif()
        exif[274] = orientation
        Image.fromarray(turn(grey)).save(expect(f"lossy-exif{orientation}.jpg", grey), quality=95, exif=exif)
    frames = {"save_all": True, "append_images": [Image.fromarray(255 - grey)]}
    Image.fromarray(grey).save(expect("frames.gif", np.dstack([grey] * 3)), **frames)
    Image.fromarray(grey).save(expect("frames.png", grey), **frames)
    with expect("fortran.array", waves(2, "float64")).open("wb") as file:
        np.save(file, np.asfortranarray(waves(2, "float64").astype(">f8")))
    wide = bytearray(imagecodecs.cms_profile("adobergb"))
    Image.new("RGB", (4, 4), (60, 160, 60)).save(HERE / "adobe-rgb.png", icc_profile=bytes(wide))


if __name__ == "__main__":
    tiffs()
    pictures()
