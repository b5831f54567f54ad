"""Write the small files that the format tests read: python tests/data/make.py

Needs numpy, pillow, pillow-heif, tifffile, imagecodecs and rasterio, `avifenc` and `cjxl`. Beside each
file, a .npy holds the samples that it should give, with alpha last.
"""

import subprocess
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import rasterio
import tifffile
from PIL import Image, PngImagePlugin

HERE = Path(__file__).parent


def waves(bands, dtype="uint8", rows=18, columns=21):
    y, x, band = np.mgrid[:rows, :columns, :bands]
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
    write("bilevel.tif", (grey > 128).astype("uint8"), grey > 128, photometric="minisblack")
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


def gdal(name, samples, driver="GTiff", **options):
    bands = np.moveaxis(np.atleast_3d(samples), 2, 0)
    count, height, width = bands.shape
    with rasterio.Env(GDAL_PAM_ENABLED=False):
        with rasterio.open(expect(name, samples), "w", driver, width, height, count, dtype=bands.dtype, **options) as f:
            f.write(bands)


def patch_tag(path, tag, change):
    """Change the one number that a tag holds."""
    with tifffile.TiffFile(path, mode="r+") as file:
        entry = file.pages[0].tags[tag]
        entry.overwrite(change(np.ravel(entry.value)[0].item()))


def unusual_tiffs():
    grey = waves(1)
    deep = waves(1, "uint16")
    opaque = np.dstack([waves(3), np.full_like(grey, 255)])
    tifffile.imwrite(expect("white-deep.tif", deep), deep, photometric="miniswhite")
    tifffile.imwrite(expect("lzma.tif", deep), deep, compression="lzma", predictor=True)
    gdal("nibbles.tif", grey // 16, nbits=4)
    gdal("twelve.tif", deep // 16, nbits=12, compress="lzw")
    for name in ("rle", "fax3", "fax4"):
        gdal(f"{name}.tif", grey // 129, nbits=1, compress=f"ccitt{name}")
    gdal("webp-opaque.tif", opaque, compress="webp", webp_lossless=True)
    gdal("lerc-opaque.tif", opaque, compress="lerc_zstd")

    # The strip holds more rows than the image has.
    tifffile.imwrite(expect("long-strip.tif", grey[:15]), grey, compression="zlib", metadata=None)
    patch_tag(HERE / "long-strip.tif", "ImageLength", lambda _: 15)
    # The strip stops within its end code.
    tifffile.imwrite(expect("unended-lzw.tif", grey), grey, compression="lzw")
    patch_tag(HERE / "unended-lzw.tif", "StripByteCounts", lambda count: count - 1)
    # The description comes twice, as Micro-Manager writes it.
    twice = expect("repeated-tag.tif", deep)
    tifffile.imwrite(twice, deep, description="first", metadata=None, extratags=[(271, "s", 0, "second")])
    twice.write_bytes(twice.read_bytes().replace(b"\x0f\x01\x02\x00", b"\x0e\x01\x02\x00", 1))

    channels = np.moveaxis(waves(3, "uint16"), 2, 0)
    with tifffile.TiffWriter(expect("ome-thumbnail.tif", waves(3, "uint16")), ome=True) as file:
        file.write(channels, metadata={"axes": "CYX"}, photometric="minisblack")
        file.write(np.zeros((4, 4, 3), "uint8"))
    # The directories hold the slices of each channel together, against the stated order of axes.
    where = "".join(f'<TiffData IFD="{2 * c + z}" FirstC="{c}" FirstZ="{z}"/>' for z in range(2) for c in range(3))
    sizes = 'SizeX="21" SizeY="18" SizeZ="2" SizeC="3" SizeT="1"'
    xml = f'<OME><Image><Pixels DimensionOrder="XYCZT" Type="uint16" {sizes}>{where}</Pixels></Image></OME>'
    planes = np.stack([channels, channels // 2], axis=1).reshape(6, 18, 21)
    ordered = expect("ome-order.tif", waves(3, "uint16"))
    tifffile.imwrite(ordered, planes, description=xml, metadata=None, photometric="minisblack")


def turned_exif():
    exif = Image.Exif()
    exif[274] = 6
    return exif


def newer_formats():
    pillow_heif.register_heif_opener()
    rgb = waves(3)
    rgba = waves(4)
    deep = waves(3, "uint16")
    turned = Image.fromarray(np.rot90(rgb))
    turned.save(expect("lossy-turned.heic", rgb), quality=95, exif=turned_exif().tobytes())
    turned.save(expect("lossy-turned.avif", rgb), quality=95, exif=turned_exif())
    Image.fromarray(rgba).save(expect("lossy-alpha.heic", rgba), quality=95)
    Image.fromarray(rgba).save(expect("lossy-alpha.avif", rgba), quality=95)
    Image.fromarray(waves(1)).save(expect("lossy-grey.avif", waves(1)), quality=95)
    pillow_heif.from_bytes("RGB;16", (21, 18), deep.tobytes()).save(expect("lossy-deep.heic", deep), quality=95)
    with tempfile.TemporaryDirectory() as folder:
        large = waves(3, rows=64, columns=128)
        Image.fromarray(large).save(f"{folder}/large.png")
        grid = ["--grid", "2x1", "--min", "0", "--max", "8", f"{folder}/large.png"]
        subprocess.run(["avifenc", *grid, expect("lossy-grid.avif", large)], check=True, capture_output=True)

    expect("alpha.jxl", rgba).write_bytes(imagecodecs.jpegxl_encode(rgba, lossless=True))
    expect("lossy.jxl", rgb).write_bytes(imagecodecs.jpegxl_encode(rgb, distance=0.3))
    twelve = waves(1, "uint16") // 16
    expect("twelve.jxl", twelve).write_bytes(imagecodecs.jpegxl_encode(twelve, lossless=True, bitspersample=12))
    Image.fromarray(rgba).save(expect("alpha.jp2", rgba))
    Image.fromarray(rgb).save(expect("bare.j2k", rgb))
    layers = {"quality_layers": [*range(41, 2, -1), 0], "tile_size": (16, 16), "num_resolutions": 2}
    Image.fromarray(rgb).save(expect("layers.j2k", rgb), **layers)
    lossless = {"driver": "JP2OpenJPEG", "quality": 100, "reversible": True}
    gdal("signed.jp2", waves(1, "int16"), **lossless)
    gdal("four-bands.jp2", waves(4, "uint16") // 2, nbits=15, **lossless)


def credits():
    """One photo in four formats, with all that a camera notes."""
    exif = turned_exif()
    exif.update({271: "Kamera AG", 272: "Modell 3", 315: "The artist", 33432: "CC0 1.0", 282: 300, 283: 150, 296: 2})
    exif.get_ifd(0x8769).update({36867: "2024:05:06 07:08:09", 42033: "serial-12345"})
    exif.get_ifd(0x8825).update({1: "N", 2: (48, 51, 0), 18: "secret-datum"})
    photo = Image.fromarray(waves(3))
    for extension in ("jpg", "png", "webp", "heic"):
        photo.save(HERE / f"credits.{extension}", exif=exif.tobytes(), dpi=(300, 150))


def pictures():
    rgb, grey = waves(3), waves(1)
    photo = Image.fromarray(rgb)
    photo.save(expect("lossy-progressive.jpg", rgb), quality=95, progressive=True)
    photo.convert("CMYK").save(expect("lossy-inks.jpg", rgb), quality=95)
    photo.save(expect("plain.bmp", rgb))
    Image.fromarray(waves(4)).save(expect("alpha.webp", waves(4)), lossless=True)
    Image.fromarray(waves(1, "uint16")).save(expect("deep.pgm", waves(1, "uint16")))
    twelve = waves(1, "uint16") // 16
    expect("twelve.pgm", twelve).write_bytes(b"P5 21 18 4095\n" + twelve.astype(">u2").tobytes())
    turned = Image.fromarray(np.rot90(rgb))
    turned.save(expect("turned.webp", rgb), lossless=True, exif=turned_exif())
    # Some programs keep JPEG's prefix in a WebP's EXIF.
    turned.save(expect("turned-prefix.webp", rgb), lossless=True, exif=b"Exif\0\0" + turned_exif().tobytes())
    xmp = PngImagePlugin.PngInfo()
    xmp.add_itxt("XML:com.adobe.xmp", '<x xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="6"/>')
    turned.save(expect("turned-xmp.png", rgb), pnginfo=xmp)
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
    swatches = np.array([[(200, 40, 30), (30, 160, 60)], [(40, 60, 200), (20, 20, 20)]], "u1")
    with tempfile.NamedTemporaryFile(suffix=".ppm") as file:
        Image.fromarray(swatches.repeat(32, 0).repeat(32, 1)).save(file.name)
        subprocess.run(["cjxl", file.name, HERE / "wide.jxl", "-x", "color_space=RGB_D65_202_Rel_SRG"], check=True)


if __name__ == "__main__":
    tiffs()
    unusual_tiffs()
    pictures()
    newer_formats()
    credits()
