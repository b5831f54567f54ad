"""Batches for the web and for print: lossy WebP, product shots, PDF, and the console."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pypdfium2
import pytest
import rioxarray
from conftest import ROOT
from PIL import Image, ImageCms
from vectors import rendered

import modeseek


def psnr(one, other):
    return 10 * np.log10(255**2 / np.mean((np.asarray(one, float) - np.asarray(other)) ** 2))


def on_white(image):
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


@pytest.mark.parametrize("flags", ["--preset paint -o", "--preset poster -o", "--keep-stroke 120,300,200 --cutout"])
def test_lossy_webp_is_as_small_and_as_good_as_pillows(flags, command, tmp_path):
    for name in ("exact.png", "ours.webp --quality 80"):
        command(f"{ROOT}/samples/coffee.png {flags} {name}")
    exact = Image.open(tmp_path / "exact.png")
    exact.save(tmp_path / "peer.webp", quality=80)
    ours, peer = (tmp_path / name for name in ("ours.webp", "peer.webp"))
    assert ours.stat().st_size <= 1.2 * peer.stat().st_size
    assert psnr(on_white(Image.open(ours)), on_white(exact)) >= psnr(on_white(Image.open(peer)), on_white(exact)) - 0.7
    np.testing.assert_array_equal(*(image.convert("RGBA").getchannel("A") for image in (Image.open(ours), exact)))


def test_lossy_webp_keeps_the_profile_and_the_artist(face, command, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    artist, exif = 315, Image.Exif()
    exif[artist] = "Ann"
    Image.fromarray(face).save(tmp_path / "in.png", icc_profile=profile, exif=exif)
    command("in.png --quality 70 -o out.webp")
    written = Image.open(tmp_path / "out.webp")
    assert (written.size, written.info["icc_profile"], written.getexif()[artist]) == ((101, 135), profile, "Ann")


def test_a_product_shot_is_the_same_in_python(face, command, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    command("in.png --keep 50,60 --canvas 40x30 --margin 10% --cutout shot.png --matte matte.png")
    shot = modeseek.cutout(face, (50, 60), canvas=(40, 30), margin="10%")
    assert shot.shape == (30, 40, 4)
    np.testing.assert_array_equal(shot, Image.open(tmp_path / "shot.png"))
    np.testing.assert_array_equal(shot[..., 3], Image.open(tmp_path / "matte.png"))
    regions = modeseek.segment(face)
    trimmed = regions.cutout((50, 60), trim=True)
    np.testing.assert_array_equal(regions.cutout((50, 60), trim=True, margin=4)[4:-4, 4:-4], trimmed)
    with pytest.raises(ValueError, match="trim or canvas"):
        modeseek.cutout(face, (50, 60), margin=4)


def test_a_scene_on_a_canvas_keeps_its_place(command, tmp_path):
    command(f"{ROOT}/samples/nile.tif --keep-stroke 9,100,60 --canvas 31x25 --cutout part.tif --matte matte.tif")
    whole = rioxarray.open_rasterio(ROOT / "samples/nile.tif")
    for name in ("part.tif", "matte.tif"):
        part = rioxarray.open_rasterio(tmp_path / name)
        np.testing.assert_allclose([part.x[15], part.y[12]], [whole.x[100], whole.y[60]])


@pytest.mark.parametrize("flags", ["--preset poster", "--preset poster --stacked --drop-ground", "--regions 20"])
@pytest.mark.parametrize("alpha", [255, 128])
def test_a_pdf_shows_what_the_svg_does(flags, alpha, face, command, tmp_path):
    image = Image.fromarray(face).convert("RGBA" if alpha < 255 else "RGB")
    image.paste((40, 90, 200, alpha)[: len(image.mode)], (0, 0, 50, 40))
    image.save(tmp_path / "in.png")
    command(f"in.png {flags} -o out.pdf --polygons out.svg")
    [page] = pypdfium2.PdfDocument(tmp_path / "out.pdf")
    assert page.get_size() == (101 * 0.75, 135 * 0.75)
    svg = Image.fromarray(rendered((tmp_path / "out.svg").read_text(), 3))
    assert psnr(page.render(scale=4).to_pil().convert("RGB"), on_white(svg)) > 32


def test_a_pdf_on_paper_fits_the_paper(command, tmp_path):
    command(f"{ROOT}/samples/chelsea.png --colors 6 --paper a4 -o out.pdf")
    [page] = pypdfium2.PdfDocument(tmp_path / "out.pdf")
    width, height = (side * 25.4 / 72 for side in page.get_size())
    assert 200 < width <= 297 and height <= 210 and width / height == pytest.approx(451 / 300, 1e-3)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_batch_on_a_terminal_shows_only_warnings_errors_and_the_summary(tmp_path):
    for name in ("a.png", "b.png"):
        shutil.copy(ROOT / "samples/chelsea.png", tmp_path / name)
    (tmp_path / "bad.png").write_text("not a picture")
    screen, terminal = os.openpty()
    line = ["segment", "a.png", "bad.png", "b.png", "-o", "out/{name}.gif"]
    subprocess.run(line, cwd=tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert "warning: out/" in shown and "error: bad.png" in shown and "regions" not in shown
    assert "2 done, 0 skipped, 1 failed: bad.png" in shown
