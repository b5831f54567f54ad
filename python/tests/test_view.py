"""`segment --view`, in headless Chromium."""

import http.client
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
import tifffile
from conftest import ROOT
from PIL import Image
from playwright.sync_api import expect, sync_playwright

ODD_NAME = "-it's <b>$HOME {cut}.png"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def served(folder, *words):
    """The page's address. `true` stands in for the program that would open it."""
    line = ["segment", "--view", *words]
    with subprocess.Popen(
        line, cwd=folder, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": "true"}
    ) as run:
        try:
            yield run.stdout.readline().strip()
        finally:
            run.kill()


@contextmanager
def opened(browser, folder, *words):
    with served(folder, *words) as address:
        page = browser.new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address)
        settled(page)
        yield page
        page.close()
        assert not faults


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def enter(page, flag, text):
    page.fill(f"#{flag}", text)
    page.keyboard.press("Enter")
    settled(page)


def assert_saved_equals_the_commands(page, folder, output):
    flag, extension = output.split()
    page.select_option("#output", output)
    expect(page.locator("#command")).to_contain_text(f"--{flag} ")
    expect(page.locator("#command")).to_contain_text(f".{extension}")
    before = set(folder.iterdir())
    with page.expect_download() as download:
        page.click("#save")
    assert set(folder.iterdir()) == before
    subprocess.run(page.text_content("#command"), shell=True, cwd=folder, check=True)
    [written] = set(folder.iterdir()) - before
    assert written.read_bytes() == download.value.path().read_bytes()
    written.unlink()


def test_every_saved_file_equals_that_of_the_shown_command(browser, face, tmp_path):
    Image.fromarray(face).save(tmp_path / ODD_NAME)
    with opened(browser, tmp_path, "-r", "9", "--kernel", "gaussian", "--keep", "50,40", "--", ODD_NAME) as page:
        expect(page.locator("h1")).to_have_text(ODD_NAME)
        expect(page.locator("#range")).to_have_value("9")
        enter(page, "regions", "12")
        enter(page, "colors", "5")
        page.check("#curves")
        expect(page.locator("#status")).to_contain_text("12 regions")
        expect(page.locator("#command")).to_contain_text("--kernel gaussian")
        for output in (
            "output png",
            "smoothed jpg",
            "outlines png",
            "cutout png",
            "polygons svg",
            "sheet svg",
            "stats csv",
        ):
            assert_saved_equals_the_commands(page, tmp_path, output)

        page.uncheck("#curves")
        page.get_by_label("Paint", exact=True).check()
        assert_saved_equals_the_commands(page, tmp_path, "output tif")
        expect(page.locator("#command")).to_contain_text("--picture painted")


def test_a_drawing_is_traced_and_a_poster_gets_paper_and_detail(browser, tmp_path):
    shutil.copy(ROOT / "samples/logo.png", tmp_path)
    with opened(browser, tmp_path, "logo.png", "--resize", "300") as page:
        page.get_by_label("Trace").check()
        page.click("summary")
        page.check("#stacked")
        page.check("#drop_ground")
        expect(page.locator("#command")).to_contain_text("--resize 300 --preset trace --stacked --drop-ground")
        assert_saved_equals_the_commands(page, tmp_path, "polygons svg")

        page.get_by_label("Poster").check()
        enter(page, "paper", "a4")
        enter(page, "quality", "60")
        expect(page.locator("#detail")).to_be_checked()
        page.check("#marks-detail")
        drag(page, (500, 300), (700, 450))
        expect(page.locator("#command")).to_contain_text("--detail=")
        for output in ("sheet pdf", "output jpg"):
            assert_saved_equals_the_commands(page, tmp_path, output)


def test_a_cutout_is_made_and_undone_by_keyboard_and_pointer(browser, face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    with opened(browser, tmp_path, "in.png") as page:
        page.hover("canvas")
        expect(page.locator("#measurements")).to_contain_text("compactness")
        page.press("canvas", "k")
        expect(page.locator("#command")).to_contain_text("--keep 50,67 --cutout")
        page.click("canvas", position={"x": 500, "y": 600}, modifiers=["Shift"])
        expect(page.locator("#command")).to_contain_text("--drop")
        page.keyboard.press("Control+z")
        expect(page.locator("#command")).not_to_contain_text("--drop")
        zoom = page.text_content("#zoom-fit")
        page.press("canvas", "+")
        expect(page.locator("#zoom-fit")).not_to_have_text(zoom)


def drag(page, *places):
    page.mouse.move(*places[0])
    page.mouse.down()
    for place in places[1:]:
        page.mouse.move(*place, steps=4)
    page.mouse.up()
    settled(page)


def test_a_drag_draws_a_box_or_a_stroke(browser, face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    with opened(browser, tmp_path, "in.png") as page:
        page.get_by_label("Cut-out").check()
        drag(page, (350, 150), (600, 500))
        expect(page.locator("#command")).to_contain_text("--box")
        page.check("#brush")
        page.get_by_label("Drop", exact=True).check()
        drag(page, (400, 300), (500, 320), (520, 400))
        expect(page.locator("#command")).to_contain_text("--drop-stroke")
        assert_saved_equals_the_commands(page, tmp_path, "cutout png")


def test_errors_show_and_the_page_goes_on_through_a_folder(browser, face, tmp_path):
    (tmp_path / "a.png").write_text("damaged")
    tifffile.imwrite(tmp_path / "b.tif", np.dstack([face, face]).astype("u2") * 16, planarconfig="contig")
    with opened(browser, tmp_path, ".") as page:
        expect(page.get_by_role("alert")).to_contain_text("a.png")
        page.click("#next")
        expect(page.locator("#status")).to_contain_text("101 × 135")
        expect(page.locator("#range-unit")).to_have_text("levels")
        enter(page, "spatial", "900")
        expect(page.get_by_role("alert")).to_contain_text("Spatial radius must be from 1 to 256")
        enter(page, "spatial", "4")
        expect(page.get_by_role("alert")).to_be_hidden()


def test_a_preview_is_marked_and_a_newer_request_wins(browser, tmp_path):
    with opened(browser, tmp_path, str(ROOT / "samples/sunset.jpg"), "--fast") as page:
        true_result = page.text_content("#status")
        page.uncheck("#fast")
        # This would take many minutes.
        page.fill("#spatial", "256")
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_contain_text("Preview")
        page.check("#fast")
        enter(page, "spatial", "")
        expect(page.locator("#status")).to_have_text(true_result)


def test_only_the_own_page_is_answered_and_only_within_limits(face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    with served(tmp_path, "in.png") as address:
        own = urlsplit(address)

        def status(question, path=own.path, **headers):
            connection = http.client.HTTPConnection(own.netloc)
            connection.request("POST", f"{path}ask", json.dumps(question), headers)
            return connection.getresponse().status

        start = {"ask": "start"}
        assert own.hostname == "127.0.0.1" and status(start) == 200
        assert status(start, "/") == status(start, f"/{'0' * 32}/") == 403
        assert status(start, Host="other.example") == status(start, Origin="http://other.example") == 403
        assert status(start | {"padding": "x" * 2**21}) == 413
        window = {"corner": [0, 0], "scale": 1, "size": [5000, 5000]}
        assert status({"ask": "input", "picture": 0, "window": window}) == 422
        for flags in ({"mask": ["in.png"]}, {"output": ["out.png"]}, {"spatial": ["--mask=in.png"]}):
            choices = {"picture": 0, "options": flags}
            assert status({"ask": "save", "choices": choices, "wanted": {"flag": "labels", "extension": "png"}}) == 422
