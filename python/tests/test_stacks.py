"""The command on stacks, frames and batches, checked with tifffile and Pillow."""

import io
import json
import subprocess

import numpy as np
import pandas as pd
import pytest
import tifffile
from conftest import ROOT
from PIL import Image, ImageSequence
from scipy import ndimage
from skimage.measure import regionprops

import modeseek

# Times, slices, channels, rows and columns. The first slice is nearly dark.
STACK = ndimage.gaussian_filter(np.random.default_rng(0).normal(900, 900, (2, 3, 2, 40, 50)), 2, axes=(3, 4)).astype(
    "u2"
)
STACK[0, 0] //= 50
PAGES = np.moveaxis(STACK.reshape(6, 2, 40, 50), 1, 3)
NAMES = ["DAPI", "Grün <488>"]


def save(path, is_ome):
    if is_ome:
        sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2.0, "TimeIncrement": 30.0}
        tifffile.imwrite(path, STACK, ome=True, metadata={"axes": "TZCYX", "Channel": {"Name": NAMES}, **sizes})
    else:
        facts = {"axes": "TZCYX", "unit": "um", "spacing": 2.0, "finterval": 30.0, "Labels": NAMES * 6}
        tifffile.imwrite(path, STACK, imagej=True, resolution=(2, 4), metadata=facts)


@pytest.mark.filterwarnings("ignore:range is wider")
@pytest.mark.parametrize("is_ome", [False, True])
def test_each_slice_is_segmented_alone_and_the_stack_keeps_its_calibration(command, tmp_path, is_ome):
    save(tmp_path / "in.tif", is_ome)
    command(
        "in.tif --page all --smoothed out.tif --labels labels.tif --stats table.csv -o {page}.npy --report run.json"
    )
    settings = {
        name: json.loads((tmp_path / "run.json").read_text())["settings"][name] for name in ("range", "min_size")
    }
    assert settings["range"] in [modeseek.segment(page).settings["range"] for page in PAGES[1:]]
    results = [modeseek.segment(page, **settings) for page in PAGES]

    labels = tifffile.imread(tmp_path / "labels.tif")
    np.testing.assert_array_equal(labels, np.reshape([result.labels for result in results], (2, 3, 40, 50)))
    np.testing.assert_array_equal(np.load(tmp_path / "5.npy"), results[4].painted)
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.series[0].axes == "TZCYX"
        np.testing.assert_array_equal(np.moveaxis(file.asarray()[1, 2], 0, 2), results[5].smoothed)
        if is_ome:
            pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
            assert [channel["Name"] for channel in pixels["Channel"]] == NAMES
            assert [pixels[key] for key in ("PhysicalSizeY", "PhysicalSizeZ", "TimeIncrement")] == [0.25, 2, 30]
        else:
            assert [file.imagej_metadata[key] for key in ("Labels", "spacing", "finterval")] == [NAMES * 6, 2, 30]
            assert file.pages[0].resolution == (2, 4) and file.imagej_metadata["unit"] == "um"

    table = pd.read_csv(tmp_path / "table.csv")
    assert table.groupby("page").size().tolist() == [result.count for result in results]
    assert (table.physical_area == table.area / 8).all() and (table.mean_DAPI == table.mean_1).all()


def test_a_physical_perimeter_heeds_both_sides_of_a_pixel(command, tmp_path):
    tifffile.imwrite(
        tmp_path / "in.tif", np.zeros((10, 30), "u1"), imagej=True, resolution=(2, 4), metadata={"unit": "nm"}
    )
    command("in.tif --stats table.csv")
    [row] = pd.read_csv(tmp_path / "table.csv").itertuples()
    assert (row.physical_perimeter, row.physical_centroid_x, row.physical_unit) == (35, 7.5, "nm")


def test_the_physical_ellipse_is_that_of_scikit_image_with_a_spacing(command, tmp_path):
    y, x = np.mgrid[-30:30, -40:40]
    inside = (x + y) ** 2 / 900 + (x - y) ** 2 / 200 < 1
    tifffile.imwrite(tmp_path / "in.tif", inside.astype("u1"), imagej=True, resolution=(2, 5), metadata={"unit": "um"})
    command("in.tif --preset count --labels labels.npy --stats table.csv")
    [ours] = pd.read_csv(tmp_path / "table.csv").itertuples()
    [theirs] = regionprops(np.load(tmp_path / "labels.npy"), spacing=(1 / 5, 1 / 2))
    assert ours.physical_eccentricity == pytest.approx(theirs.eccentricity)
    assert ours.physical_orientation == pytest.approx(theirs.orientation)
    assert abs(ours.physical_orientation - ours.orientation) > 0.3


def test_a_stack_is_counted_in_one_channel_and_measured_in_all(command, tmp_path):
    y, x = np.mgrid[:90, :120]
    stack = np.random.default_rng(0).normal(500, 20, (3, 2, 90, 120))
    for time in (0, 1):
        stack[time, 0] += 900 * ((np.hypot(x - 30 - 3 * time, y - 30) < 9) | (np.hypot(x - 90, y - 60) < 9))
    stack[:, 1] += 2000 * (x > 60)
    tifffile.imwrite(tmp_path / "in.tif", stack.astype("u2"), imagej=True, metadata={"axes": "TCYX"})
    command("in.tif --preset count --bands 1 --steady --stats table.csv --labels labels.tif --outlines {page}.png")
    table = pd.read_csv(tmp_path / "table.csv")
    assert table[["page", "track"]].to_numpy().tolist() == [[1, 1], [1, 2], [2, 1], [2, 2]]
    np.testing.assert_allclose(table.mean_2, [500, 2500] * 2, atol=10)
    assert tifffile.imread(tmp_path / "labels.tif").max((1, 2)).tolist() == [2, 2, 0]
    assert Image.open(tmp_path / "3.png").mode == "RGB"


def encoded(frames, kind):
    stream = io.BytesIO()
    for frame in frames:
        Image.fromarray(frame).save(stream, kind)
    return stream.getvalue()


@pytest.mark.parametrize(("kind", "start"), [("PPM", b"P6\n"), ("PNG", b"\x89PNG")])
def test_frames_pass_through_a_pipe_in_their_own_format_with_one_palette(face, kind, start):
    frames = [face[shift : shift + 100] // 2 + 30 for shift in (0, 15, 30)]
    line = "segment - --page all --colors 5 -o -".split()
    piped = subprocess.run(line, input=encoded(frames, kind), stdout=subprocess.PIPE, check=True).stdout
    results = [np.asarray(Image.open(io.BytesIO(start + rest))) for rest in piped.split(start)[1:]]
    assert len(results) == 3 and len(np.unique(np.reshape(results, (-1, 3)), axis=0)) == 5
    np.testing.assert_array_equal(results[0], modeseek.segment(frames[0], colors=5).painted)


@pytest.mark.parametrize("extension", ["gif", "png", "webp"])
def test_a_range_of_an_animation_is_written_page_by_page(face, command, tmp_path, extension):
    first, *others = (Image.fromarray(face[shift : shift + 40]) for shift in range(0, 80, 20))
    first.save(tmp_path / f"in.{extension}", save_all=True, append_images=others, lossless=True)
    command(f"in.{extension} --page 2-3 --max-steps 0 --smoothed out/")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["in-2.png", "in-3.png"]
    third = ImageSequence.all_frames(Image.open(tmp_path / f"in.{extension}"))[2]
    np.testing.assert_allclose(Image.open(tmp_path / "out/in-3.png"), third.convert("RGB"), atol=1)


@pytest.mark.parametrize(
    ("line", "words"),
    [("-o out.png", "{page}"), ("-o in{page}.tif", "is an input"), ("--page 2-9 -o out.tif", "no page 9")],
)
def test_what_pages_cannot_do_is_refused_and_writes_nothing(tmp_path, line, words):
    save(tmp_path / "in2.tif", False)
    pages = [] if "--page" in line else ["--page", "all"]
    run = subprocess.run(["segment", "in2.tif", *pages, *line.split()], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode != 0 and words in run.stderr and len(list(tmp_path.iterdir())) == 1


def test_a_batch_gives_one_table_in_order_also_when_it_resumes(face, tmp_path):
    (tmp_path / "in").mkdir()
    Image.fromarray(face[..., 0]).save(tmp_path / 'in/a, "grey".png')
    (tmp_path / "in/b.png").write_text("damaged")
    Image.fromarray(face).save(tmp_path / "in/c.png")
    for table, read in (("all.csv", pd.read_csv), ("all.csv", pd.read_csv), ("all.json", pd.read_json)):
        line = f"segment in -n 3 -o out/ --stats {table} --skip-existing"
        assert subprocess.run(line.split(), cwd=tmp_path).returncode == 1
        rows = read(tmp_path / table)
        assert rows.input.tolist() == ['in/a, "grey".png'] * 3 + ["in/c.png"] * 3
        assert rows.mean_3.isna().tolist() == [True] * 3 + [False] * 3


def test_a_page_replaces_no_original_in_a_nested_folder(face, tmp_path):
    (tmp_path / "out").mkdir()
    for name in ("a.png", "out/a-1.png"):
        Image.fromarray(face).save(tmp_path / name)
    run = subprocess.run("segment . --page all -o out/".split(), cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 2 and "a-1.png: the file exists" in run.stderr


def refusal(folder, line, piped=b""):
    run = subprocess.run(["segment", *line.split()], cwd=folder, input=piped, capture_output=True)
    assert run.returncode == 1
    return run.stderr.decode()


def through_pipe(folder, line, piped):
    subprocess.run(["segment", "-", *line.split(), "-o", "out.tif"], cwd=folder, input=piped, check=True)
    return tifffile.imread(folder / "out.tif", key=slice(None))


@pytest.mark.parametrize("preset", ["poster", "paint", "denoise"])
def test_the_frames_after_a_fade_from_black_look_like_the_photo(face, command, tmp_path, preset):
    frames = through_pipe(tmp_path, f"--preset {preset}", encoded([face * 0, face // 3, face, face], "PPM"))
    Image.fromarray(face).save(tmp_path / "in.png")
    command(f"in.png --preset {preset} -o alone.npy")
    last, alone = (np.mean((own.astype(float) - face) ** 2) for own in (frames[3], np.load(tmp_path / "alone.npy")))
    assert 10 * np.log10(last / alone) < 0.5


def test_every_piped_frame_arrives_or_the_run_fails(face, tmp_path):
    frames = [encoded([face], kind) for kind in ("PPM", "PNG", "JPEG2000", "TIFF", "TIFF", "BMP", "PPM")]
    exact = "--max-steps 0 --picture smoothed"
    np.testing.assert_array_equal(through_pipe(tmp_path, exact, b"".join(frames)), [face] * 7)
    assert len(through_pipe(tmp_path, exact, b"\n".join([frames[0]] * 6))) == 6
    assert len(through_pipe(tmp_path, exact, (ROOT / "tests/data/wide.jxl").read_bytes() * 3)) == 3
    assert "not an image" in refusal(tmp_path, "- -o junk.tif", frames[0] * 2 + b"junk")


def test_all_pages_are_taken_by_default_and_a_mask_follows_the_page(command, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", PAGES[..., 0], photometric="minisblack")
    masks = np.arange(40)[:, None] + np.zeros((6, 40, 50)) >= 5 * np.arange(1, 7)[:, None, None]
    tifffile.imwrite(tmp_path / "masks.tif", masks.astype("u1"), photometric="minisblack")
    command("in.tif --mask masks.tif --labels all.tif --stats all.csv")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "all.tif") > 0, masks)
    assert pd.read_csv(tmp_path / "all.csv").page.max() == 6
    command("in.tif --page 3 --mask masks.tif --labels one.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "one.npy") > 0, masks[2])
    assert "--page" in refusal(tmp_path, "in.tif -o one.png")
    assert "--page" in refusal(tmp_path, "in.tif masks.tif --stack -o one.tif")
    (tmp_path / "short.tif").write_bytes((tmp_path / "in.tif").read_bytes()[:16_000])
    assert "cut short" in refusal(tmp_path, "short.tif --page all -o one.tif")


@pytest.mark.parametrize("is_ome", [False, True])
@pytest.mark.parametrize(("pages", "axes"), [("4-6", "ZCYX"), ("3-4", None)])
def test_a_range_of_pages_keeps_slices_and_times_apart(command, tmp_path, is_ome, pages, axes):
    save(tmp_path / "in.tif", is_ome)
    command(f"in.tif --page {pages} --smoothed out.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        series = file.series
        # The last slice of one time and the first of the next are neither a stack nor a time-lapse.
        assert series[0].axes == axes if axes else not (is_ome and series[0].axes == "ZCYX")


def test_the_positions_of_an_ome_file_stay_apart(command, tmp_path):
    with tifffile.TiffWriter(tmp_path / "in.ome.tif") as out:
        for stack in STACK:
            out.write(stack[:, 0], photometric="minisblack", metadata={"axes": "ZYX"})
    command("in.ome.tif --labels out.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert [series.shape for series in file.series] == [(3, 40, 50)] * 2


def test_one_file_of_an_ome_set_is_refused(tmp_path):
    planes = "".join(
        f'<TiffData FirstZ="{z}" PlaneCount="1"><UUID FileName="z{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in (0, 1)
    )
    sizes = 'DimensionOrder="XYZCT" Type="uint16" SizeX="50" SizeY="40" SizeZ="2" SizeC="1" SizeT="1"'
    for z in (0, 1):
        xml = f'<OME UUID="urn:uuid:{z}"><Image><Pixels {sizes}>{planes}</Pixels></Image></OME>'
        tifffile.imwrite(tmp_path / f"z{z}.ome.tif", PAGES[z, ..., 0], description=xml, metadata=None)
    assert "z1.ome.tif" in refusal(tmp_path, "z0.ome.tif --labels out.tif")


CELLS = np.kron([[20, 60], [120, 200]], np.ones((48, 48))).astype("u1")
GREEN = np.outer([0, 257, 0], range(256)).astype("u2")
OME_SIZES = {"PhysicalSizeX": 0.5, "PhysicalSizeXUnit": "µm", "PhysicalSizeY": 500, "PhysicalSizeYUnit": "nm"}


@pytest.mark.parametrize(
    ("samples", "saved", "column", "expected"),
    [
        (CELLS, {"imagej": True, "colormap": GREEN}, "mean_1", [20, 60, 120, 200]),
        (
            CELLS.astype("u2") + 32668,
            {"imagej": True, "metadata": {"cf": 0, "c0": -32768.0, "c1": 1.0}},
            "mean_1",
            [-80, -40, 20, 100],
        ),
        (np.dstack([CELLS, CELLS.T]).astype("u2"), {}, "mean_2", [20, 120, 60, 200]),
        (CELLS, {"ome": True, "metadata": {"axes": "YX", **OME_SIZES}}, "physical_area", [576] * 4),
    ],
)
def test_a_microscopes_file_is_measured_as_imagej_does(command, tmp_path, samples, saved, column, expected):
    tifffile.imwrite(tmp_path / "in.tif", samples, **saved)
    command("in.tif --stats first.csv --smoothed out.tif")
    command("out.tif --stats again.csv")
    for name in ("first.csv", "again.csv"):
        assert pd.read_csv(tmp_path / name)[column].tolist() == expected


def test_channels_stay_channels(command, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", STACK[1, 0], imagej=True, metadata={"axes": "CYX"})
    command("in.tif --smoothed out.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.imagej_metadata["channels"] == len(file.pages) == 2
