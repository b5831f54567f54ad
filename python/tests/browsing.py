"""Driving `segment --view` in a headless browser."""

import base64
import io
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import resvg_py
from PIL import Image
from playwright.sync_api import expect
from scipy import ndimage

expect.set_options(timeout=60_000)
# The hash of an empty rule that Playwright adds for a screenshot in Firefox, and that the page's policy blocks.
SCREENSHOT_STYLE = "sha256-YjaKGiklmzC6wjXA513HAMmzus8VE61XCOT+SmwNZWA="
DOWNLOADS = tempfile.TemporaryDirectory()
STRIPES = np.repeat([[[200, 30, 30], [30, 160, 60], [40, 60, 200], [230, 210, 40]]], 30, 1).repeat(90, 0).astype("u1")


@contextmanager
def served(folder, *words, env=None):
    """The process, and the page's address."""
    line = ["segment", "--view", "--no-browser", *words]
    with subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, text=True, env=env) as run:
        try:
            yield run, run.stdout.readline().strip()
        finally:
            run.kill()


@contextmanager
def visited(context, address):
    page = context.new_page()
    faults = []
    page.on("pageerror", lambda error: SCREENSHOT_STYLE in error.message or faults.append(error))
    page.on("request", lambda own: own.url.startswith((address, "blob:", "data:")) or faults.append(own.url))
    page.goto(address)
    settled(page)
    yield page
    page.close()
    assert not faults, faults


@contextmanager
def opened(context, folder, *words):
    with served(folder, *words) as (_, address), visited(context, address) as page:
        yield page


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def pick(page, *labels):
    """Checks the radio buttons or checkboxes with these labels, one after another."""
    for label in labels:
        page.get_by_label(label, exact=True).check()
        settled(page)


def steps(page):
    return expect(page.locator("#history option"))


def more(page):
    if page.get_attribute("#more", "open") is None:
        page.click("summary")
    return page


def write(page, option, text):
    """Key by key, since Firefox takes what `fill` puts in for no edit."""
    more(page).locator(f"#{option}").select_text()
    page.keyboard.press("Backspace")
    page.keyboard.type(text)


def enter(page, option, text):
    write(page, option, text)
    page.keyboard.press("Enter")
    settled(page)


def command(page):
    return expect(page.locator("#command"))


def image_size(page):
    return [int(side) for side in page.text_content("#status").split(" · ")[0].split(" × ")]


def place(page, x, y):
    """Where the middle of this pixel is in the window, while the picture fits it."""
    width, height = image_size(page)
    box = page.locator("canvas").bounding_box()
    zoom = min((box["width"] - 32) / width, (box["height"] - 32) / height)
    return (
        box["x"] + box["width"] / 2 + (x + 0.5 - width / 2) * zoom,
        box["y"] + box["height"] / 2 + (y + 0.5 - height / 2) * zoom,
    )


def canvas(page):
    """The canvas's pixels, with the divider at its left edge."""
    settled(page)
    if page.is_visible("#divider"):
        page.press("#divider", "Home")
    address = page.evaluate("document.querySelector('canvas').toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))).convert("RGB"), int)


def shown(page, *pixels):
    """The colour on the screen of each of these pixels."""
    screen, box = canvas(page), page.locator("canvas").bounding_box()
    return [screen[int(y - box["y"]), int(x - box["x"])] for x, y in (place(page, *pixel) for pixel in pixels)]


def assert_screen_shows(page, content, extension):
    """Compares the canvas with a file, which a library that is not ours reads, or draws at the canvas's zoom."""
    screen = canvas(page)
    room = np.array(screen.shape[1::-1])
    if extension in ("svg", "pdf"):
        if extension == "pdf":
            sheet = pypdfium2.PdfDocument(content)[0]
            scale = ((room - 32) / sheet.get_size()).min()
            is_on_paper = page.input_value("#format") == "sheet pdf"
            image = sheet.render(scale, fill_color=(255, 255, 255, 255 * is_on_paper)).to_pil()
        else:
            width, height = map(float, ElementTree.fromstring(content).get("viewBox").split()[2:])
            fitted = np.round(((room - 32) / (width, height)).min() * np.array([width, height])).astype(int)
            png = resvg_py.svg_to_bytes(svg_string=content.decode(), width=int(fitted[0]), dpi=96)
            image = Image.open(io.BytesIO(bytes(png)))
    else:
        image = Image.open(io.BytesIO(content))
        expect(page.locator("#status")).to_contain_text(f"{image.width} × {image.height}")
    zoom = min(((room - 32) / image.size).min(), 32)
    x, y = (
        (room[axis] / 2 + (np.arange(side) + 0.5 - side / 2) * zoom).astype(int) for axis, side in enumerate(image.size)
    )
    pixels = np.asarray(image.convert("RGBA"), float)
    chequerboard = np.where((x // 8 + y[:, None] // 8) % 2, 224, 255)[..., None]
    error = chequerboard + pixels[..., 3:] / 255 * (pixels[..., :3] - chequerboard) - screen[np.ix_(y, x)]
    if extension in ("svg", "pdf"):
        # Two renderers differ along edges and in their fonts.
        assert abs(ndimage.uniform_filter(error, (9, 9, 1))).mean() < 4
    else:
        assert abs(error).max() <= (8 if extension in ("jpg", "webp") else 2)


def assert_screen_shows_polygons(page, geojson):
    """Checks that a yellow line passes within a pixel of the middle of each edge of each polygon."""
    screen, box = canvas(page), page.locator("canvas").bounding_box()
    distances = ndimage.distance_transform_edt((screen != [255, 255, 0]).any(2))
    corner, next_corner = (np.subtract(place(page, at, at), (box["x"], box["y"])) for at in (-0.5, 0.5))
    zoom = next_corner - corner
    for feature in geojson["features"]:
        for ring in map(np.array, feature["geometry"]["coordinates"]):
            x, y = (corner + zoom * (ring[1:] + ring[:-1]) / 2).astype(int).T
            # The edges along the right and the bottom lie just outside the last pixels.
            inside = (ring[1:] + ring[:-1] < 2 * np.array(image_size(page)) - 1).all(1)
            assert (distances[y, x][inside] < 1.5 * zoom[0]).all()


def drag(page, *places):
    page.mouse.move(*places[0])
    page.mouse.down()
    for own in places[1:]:
        page.mouse.move(*own, steps=4)
    page.mouse.up()


def download(page, button="#save"):
    """Saves, and gives the file. It is looked for on disk, as Firefox tells Playwright nothing of it."""
    page.click(button)
    folder = Path(DOWNLOADS.name)
    for _ in range(3000):
        files = list(folder.iterdir())
        if len(files) == 1 and files[0].suffix not in (".part", ".crdownload") and files[0].stat().st_size:
            return files[0]
        page.wait_for_timeout(20)
    raise AssertionError(f"no download came, but {files}")


def assert_saved_equals_the_commands(page, folder, output=None):
    """Saves in the format with the id `output`, or else in the present one, and gives the file's bytes."""
    if output:
        settled(page)
        page.select_option("#format", output)
    settled(page)
    before = set(folder.iterdir())
    saved = download(page)
    assert set(folder.iterdir()) == before
    run = subprocess.run(page.text_content("#command"), shell=True, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0 and "has no effect" not in run.stderr, run.stderr
    [written] = set(folder.iterdir()) - before
    content = saved.read_bytes()
    saved.unlink()
    assert written.read_bytes() == content
    written.unlink()
    return content


def assert_all_agree(page, folder, output=None):
    """Checks that the screen, Save and the command give one picture, and gives its file's bytes."""
    content = assert_saved_equals_the_commands(page, folder, output)
    assert_screen_shows(page, content, page.input_value("#format").split()[1])
    return content
