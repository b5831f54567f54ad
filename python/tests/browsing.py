"""Driving `segment --view` in a headless browser."""

import io
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
# The hash of an empty rule that Playwright adds for a screenshot in Firefox, and that the page's policy blocks.
SCREENSHOT_STYLE = "sha256-YjaKGiklmzC6wjXA513HAMmzus8VE61XCOT+SmwNZWA="
DOWNLOADS = tempfile.TemporaryDirectory()


@contextmanager
def served(folder, *words):
    """The process, and the page's address. `true` stands in for the program that would open it."""
    line = ["segment", "--view", *words]
    with subprocess.Popen(
        line, cwd=folder, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": "true"}
    ) as run:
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


def more(page):
    if not page.is_visible("#paper"):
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


def place(page, x, y):
    """Where the middle of this pixel is in the window, while the picture fits it."""
    width, height = (int(side) for side in page.text_content("#status").split(" · ")[0].split(" × "))
    box = page.locator("canvas").bounding_box()
    zoom = min((box["width"] - 32) / width, (box["height"] - 32) / height)
    return (
        box["x"] + box["width"] / 2 + (x + 0.5 - width / 2) * zoom,
        box["y"] + box["height"] / 2 + (y + 0.5 - height / 2) * zoom,
    )


def shown(page, *pixels):
    """The colour on the screen of each of these pixels."""
    settled(page)
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot(caret="initial"))).convert("RGB"), int)
    return [screen[int(y), int(x)] for x, y in (place(page, *pixel) for pixel in pixels)]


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
    for _ in range(600):
        files = list(folder.iterdir())
        if len(files) == 1 and files[0].suffix not in (".part", ".crdownload") and files[0].stat().st_size:
            return files[0]
        page.wait_for_timeout(100)
    raise AssertionError(f"no download came, but {files}")


def assert_saved_equals_the_commands(page, folder, output):
    """Gives the file's bytes."""
    flag, extension = output.split()
    page.select_option("#output", output)
    command(page).to_contain_text(f"--{flag} ")
    command(page).to_contain_text(f".{extension}'")
    before = set(folder.iterdir())
    saved = download(page)
    assert set(folder.iterdir()) == before
    subprocess.run(page.text_content("#command"), shell=True, cwd=folder, check=True)
    [written] = set(folder.iterdir()) - before
    content = saved.read_bytes()
    assert written.read_bytes() == content
    saved.unlink()
    written.unlink()
    return content
