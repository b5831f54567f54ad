"""Editing in `segment --view`: the screen is the file, no work is lost, and the tools do what they say."""

import io
import json
import os
import random
import re
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from browsing import (
    STRIPES,
    assert_all_agree,
    assert_saved_equals_the_commands,
    assert_screen_shows,
    assert_screen_shows_polygons,
    canvas,
    command,
    drag,
    enter,
    more,
    opened,
    pick,
    place,
    served,
    settled,
    steps,
    visited,
    write,
)
from conftest import ROOT
from PIL import Image
from playwright.sync_api import expect

# Firefox takes three times as long, so it runs only the tests of what browsers do differently.
in_one_browser = pytest.mark.parametrize("launched", ["chromium"], indirect=True)


@pytest.fixture
def folder(face, tmp_path):
    Image.fromarray(face).save(tmp_path / "a.png")
    Image.fromarray(STRIPES).save(tmp_path / "b.png")
    return tmp_path


def offered(page):
    groups = more(page).locator("[data-option]:visible")
    return set(groups.evaluate_all("groups => groups.map((group) => group.dataset.option)"))


def slider(page, option):
    return page.locator(f"[data-option={option}] [type=range]")


@in_one_browser
def test_framing_a_cutout_shows_the_result_and_choosing_shows_the_input(browser, folder):
    with opened(browser, folder, "b.png", "--keep", "45,40") as page:
        choosing = canvas(page)
        pick(page, "Trim")
        expect(page.get_by_role("radio", name="Result")).to_be_checked()
        assert Image.open(io.BytesIO(assert_all_agree(page, folder))).size == (30, 90)
        enter(page, "margin", "5")
        enter(page, "background", "#f0f")
        assert Image.open(io.BytesIO(assert_all_agree(page, folder))).getpixel((0, 0)) == (255, 0, 255)
        pick(page, "Choose")
        np.testing.assert_array_equal(canvas(page), choosing)


@in_one_browser
def test_only_controls_that_count_are_offered_and_the_others_keep_their_values(browser, folder):
    with opened(browser, folder, "a.png", "b.png") as page:
        pick(page, "Paint")
        assert "paper" not in offered(page)
        pictures = {assert_all_agree(page, folder)}
        for option, text in (("regions", "40"), ("colors", "6"), ("paper", "a5")):
            enter(page, option, text)
            pictures.add(assert_all_agree(page, folder))
        assert len(pictures) == 4
        painting = page.text_content("#command")

        pick(page, "Trace")
        assert {"colors", "stacked"} <= offered(page) and not {"regions", "spatial", "detail"} & offered(page)
        command(page).to_have_text("segment a.png --preset trace --colors 6 --paper a5 --output '{name}-trace.svg'")
        enter(page, "colors", "")
        pick(page, "Count")
        assert offered(page) == {"preset", "min_size", "colors", "palette", "resize"}
        command(page).to_have_text("segment a.png --preset count --outlines '{name}-outlines.png'")
        pick(page, "Paint")
        enter(page, "colors", "6")
        command(page).to_have_text(painting)

        pick(page, "Outlines")
        page.select_option("#format", "labels npy")
        pick(page, "Denoise")
        assert_all_agree(page, folder)
        pick(page, "Smoothed")
        page.click("#next")
        command(page).to_have_text("segment b.png --preset denoise --smoothed '{name}-smoothed.png'")
        assert_all_agree(page, folder)


@in_one_browser
def test_a_value_from_another_look_stays_in_sight_and_no_look_reaches_a_cutout(browser, folder):
    with opened(browser, folder, "b.png", "--keep", "45,40") as page:
        pick(page, "Picture", "Trace")
        enter(page, "colors", "3")
        pick(page, "Paint")
        expect(page.locator("#first #colors")).to_be_visible()
        pick(page, "Trace", "Cut-out")
        command(page).to_have_text("segment b.png --keep 45,40 --cutout '{name}-cutout.png'")
        assert "preset" not in offered(page)


@in_one_browser
def test_simplified_polygons_show_their_own_edges(browser, folder):
    disc = np.hypot(*np.ogrid[-45:45, -60:60]) < 40
    Image.fromarray(np.where(disc[..., None], [200, 30, 30], [40, 60, 200]).astype("u1")).save(folder / "disc.png")
    with opened(browser, folder, "disc.png") as page:
        pick(page, "Outlines")
        page.select_option("#format", "polygons geojson")
        enter(page, "simplify", "8")
        assert_screen_shows_polygons(page, json.loads(assert_saved_equals_the_commands(page, folder)))


VALUES = {
    "regions": ["3", "25"],
    "colors": ["3", "7", "all"],
    "spatial": ["3", "6"],
    "range": ["4", "14"],
    "min_size": ["8", "150"],
    "merge": ["0.2"],
    "superpixels": ["30"],
    "palette": ["#000,#fff,#c63"],
    "background": ["black", "#3af"],
    "resize": ["80"],
    "paper": ["a5"],
    "simplify": ["2"],
    "quality": ["20"],
    "canvas": ["60x50"],
    "margin": ["4", "10%"],
}


def take_a_step(page, rng):
    """Uses one of the controls on show."""

    def one_of(selector):
        found = page.locator(selector).filter(visible=True)
        return found.nth(rng.randrange(found.count()))

    action = rng.choice(["view", "view", "look", "format", "box", "box", "box", "switch", "mark", "undo", "next"])
    if action == "view":
        one_of("#view input").check()
    elif action == "look" and page.is_visible("#preset"):
        one_of("#preset input").check()
    elif action == "format":
        page.select_option("#format", index=rng.randrange(page.locator("#format option").count()))
    elif action == "box":
        option = one_of("[data-kind]").get_attribute("id")
        enter(page, option, rng.choice([*VALUES[option], *VALUES[option], ""]))
    elif action == "switch" and page.locator("[data-switch]:not(#model):visible").count():
        one_of("[data-switch]:not(#model)").click()
    elif action == "mark" and page.is_visible("#choosing"):
        pick(page, "Choose", rng.choice(["Keep", "Drop"]))
        corners = [place(page, rng.randrange(55), rng.randrange(55)) for _ in range(rng.choice([1, 2]))]
        drag(page, *corners)
        settled(page)
        pick(page, rng.choice(["Result", "Matte"]))
    elif action == "undo":
        page.keyboard.press(rng.choice(["Control+z", "Control+z", "Control+Shift+z"]))
    elif action == "next":
        page.click("#next")
    else:
        take_a_step(page, rng)
    settled(page)


def test_after_any_step_the_screen_save_and_the_command_agree(browser, folder):
    """`VIEW_STEPS=1000` makes a long campaign of it."""
    name = browser.browser.browser_type.name
    rng = random.Random(name)
    with opened(browser, folder, "a.png", "b.png") as page:
        for _ in range(int(os.environ.get("VIEW_STEPS", 24 if name == "chromium" else 8))):
            take_a_step(more(page), rng)
            if page.is_visible("[name=cutout-view][value=choose]:checked"):
                pick(page, "Result")
            line, flag = page.text_content("#command"), page.input_value("#format").split()[0]
            print(line)
            if page.is_visible("#error"):
                error = page.text_content("#error")
                assert re.match("Paint by numbers needs|no plain background|the cut-out keeps nothing", error)
                assert line == error or subprocess.run(line, shell=True, cwd=folder).returncode == 1
            elif flag in ("labels", "polygons", "stats"):
                content = assert_saved_equals_the_commands(page, folder)
                if "--simplify" in line:
                    assert_screen_shows_polygons(page, json.loads(content))
                    continue
                outlines = line.split(f"--{flag}")[0] + "-q --outlines shown.png"
                subprocess.run(outlines, shell=True, cwd=folder, check=True)
                assert_screen_shows(page, (folder / "shown.png").read_bytes(), "png")
            else:
                assert_all_agree(page, folder)


def test_a_slider_makes_one_step_of_each_change_and_follows_undo(browser, folder):
    with opened(browser, folder, "a.png", "--colors", "2") as page:
        box = slider(page, "colors").bounding_box()
        left, middle = ((box["x"] + share * box["width"], box["y"] + box["height"] / 2) for share in (0.01, 0.5))
        drag(page, left, middle, (left[0] - 20, left[1]))
        steps(page).to_have_text(["Start"])
        pick(page, "Poster")
        drag(page, left, middle)
        steps(page).to_have_text(["Start", "Look: poster", f"Colours: {page.input_value('#colors')}"])

        page.keyboard.press("Control+z")
        expect(slider(page, "colors")).to_have_value("0")
        for key in ("ArrowLeft", "ArrowRight", "ArrowRight"):
            slider(page, "colors").press(key)
        steps(page).to_have_text(["Start", "Look: poster", "Colours: 3", "Colours: 4"])


@in_one_browser
def test_each_tab_keeps_its_work_even_when_it_is_closed(browser, folder):
    with served(folder, "a.png") as (_, address):
        with visited(browser, address) as second:
            with visited(browser, address) as first:
                enter(first, "regions", "7")
                enter(second, "regions", "11")
            with visited(browser, address) as reopened:
                command(reopened).to_contain_text("--regions 7 ")
            second.reload()
            command(second).to_contain_text("--regions 11 ")


@in_one_browser
def test_six_tabs_all_get_their_true_results(browser, tmp_path):
    # The picture is large enough for a preview, and its filter outlasts a poll of every tab.
    Image.open(ROOT / "samples/coffee.png").resize((810, 540)).save(tmp_path / "in.bmp")
    with served(tmp_path, "in.bmp", "--exact", "--regions", "7") as (_, address):
        pages = [browser.new_page() for _ in range(6)]
        for page in pages:
            page.goto(address, wait_until="commit")
        for page in pages:
            settled(page)
            expect(page.locator("#status")).to_have_text("810 × 540 · 7 regions")


@in_one_browser
def test_a_picture_keeps_its_look_and_a_folder_gets_its_command(browser, folder):
    with opened(browser, folder, ".") as page:
        page.click("#next")
        pick(page, "Poster")
        page.click("#previous")
        command(page).to_contain_text("a.png --output")
        page.click("#next")
        more(page).check("#marks-detail")
        drag(page, (300, 300), (500, 450))
        command(page).to_contain_text("--detail=")
        pick(page, "All images")
        command(page).to_have_text("segment . --preset poster --output 'poster/{name}.png'")
        subprocess.run(page.text_content("#command"), shell=True, cwd=folder, check=True)
        assert sorted(path.name for path in (folder / "poster").iterdir()) == ["a.png", "b.png"]


@in_one_browser
def test_a_box_drops_with_drop_or_shift_and_the_tool_outlasts_a_reload(browser, folder):
    with opened(browser, folder, "b.png") as page:
        pick(page, "Cut-out")
        page.keyboard.down("Shift")
        drag(page, place(page, 28, 0), place(page, 61, 89))
        page.keyboard.up("Shift")
        command(page).to_contain_text("b.png --drop-box 28,0,62,90 --cutout")
        pick(page, "Drop")
        page.reload()
        settled(page)
        drag(page, place(page, 88, 0), place(page, 119, 89))
        command(page).to_contain_text("--drop-box 88,0,120,90")
        pick(page, "Result")
        saved = np.asarray(Image.open(io.BytesIO(assert_all_agree(page, folder))))
        assert saved[40, 15::30, 3].tolist() == [255, 0, 255, 0]


@in_one_browser
def test_a_slip_is_a_click_a_double_click_is_one_and_escape_cancels(browser, folder):
    with opened(browser, folder, "b.png") as page:
        pick(page, "Cut-out")
        (x, y), (later_x, _) = place(page, 15, 40), place(page, 75, 40)
        drag(page, (x, y), (x + 7, y + 5))
        settled(page)
        page.mouse.move(x, y + 50)
        page.mouse.down()
        page.mouse.move(x + 200, y + 150, steps=2)
        page.keyboard.press("Escape")
        page.mouse.move(x + 250, y + 150)
        page.mouse.up()
        # The two clicks of a double click seldom hit the same pixel.
        page.evaluate(
            """([x, y]) => {
                const canvas = document.querySelector("canvas");
                canvas.setPointerCapture = () => {};
                for (const clientX of [x, x + 8])
                    for (const kind of ["pointerdown", "pointerup"])
                        canvas.dispatchEvent(new PointerEvent(kind, { clientX, clientY: y }));
            }""",
            [later_x, y],
        )
        settled(page)
        steps(page).to_have_text(["Start", "Cut-out: keep 15,40", "Cut-out: keep 75,40"])


def test_boxes_and_strokes_are_drawn_by_keyboard_and_the_brush_shows_its_size(browser, folder):
    def press(*keys):
        for key in keys:
            page.press("canvas", key)
        settled(page)

    with opened(browser, folder, "b.png") as page:
        more(page).check("#marks-detail")
        press("Enter", "ArrowRight", "ArrowDown", "Enter")
        command(page).to_contain_text("--detail=60,45,63,48 ")
        pick(page, "Cut-out")
        press("0", "Space", "ArrowLeft", "Escape", "0", "Shift+Enter", "ArrowLeft", "ArrowUp", "Enter")
        command(page).to_contain_text(" --drop-box 57,42,61,46 --cutout")

        expect(page.locator("#brush-ring")).to_be_hidden()
        pick(page, "Brush")
        page.press("#brush-size", "End")
        press("0", "Enter", "ArrowRight", "ArrowDown", "Enter")
        radius, *path = re.search(r"--keep-stroke (\S+)", page.text_content("#command"))[1].split(",")
        assert path == ["60", "45", "62", "45", "62", "47"]
        (left, y), (right, _) = place(page, 20 - float(radius), 30), place(page, 20 + float(radius), 30)
        page.mouse.move((left + right) / 2, y)
        ring = page.locator("#brush-ring").bounding_box()
        np.testing.assert_allclose([ring["x"], ring["width"], ring["height"]], [left, *[right - left] * 2], atol=1.5)


@in_one_browser
def test_the_models_download_shows_its_progress_and_can_be_cancelled(browser, folder):
    size, has_ended = 155_908_064, threading.Event()

    class SlowHub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(size))
            self.end_headers()
            try:
                self.wfile.write(bytes(size // 20 + 1))
                while not has_ended.wait(0.05):
                    self.wfile.write(b"0")
            except OSError:
                has_ended.set()

    cache = folder / "cache"
    snapshot = cache / "models--facebook--sam2.1-hiera-tiny/snapshots/de431c4043854a71d8101e17995dfe596bf101a5"
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").write_bytes(bytes(5695))
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowHub) as hub, ExitStack() as stack:
        threading.Thread(target=hub.serve_forever).start()
        stack.callback(hub.shutdown)
        env = {name: value for name, value in os.environ.items() if not re.match("hf_|.*_proxy$", name.lower())}
        env |= {"HF_HUB_CACHE": str(cache), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        _, address = stack.enter_context(served(folder, "b.png", "--keep", "45,40", env=env))
        page = stack.enter_context(visited(browser, address))
        page.check("#model")
        expect(page.locator("#download")).to_contain_text("Downloading the model: 5%")
        page.click("#cancel")
        assert has_ended.wait(60)
        expect(page.locator("#model")).not_to_be_checked()
        assert_saved_equals_the_commands(page, folder)
        assert page.is_hidden("#download") and page.is_hidden("#error")


@in_one_browser
def test_copy_takes_the_present_command_and_never_an_error(browser, folder):
    browser.grant_permissions(["clipboard-read", "clipboard-write"])
    with opened(browser, folder, "a.png") as page:
        write(page, "regions", "9")
        page.click("#copy")
        expect(page.locator("#copy")).to_have_text("Copied")
        line = "segment a.png --regions 9 --output '{name}-painted.png'"
        assert page.evaluate("navigator.clipboard.readText()") == line
        write(page, "spatial", "900")
        page.click("#copy")
        expect(page.locator("#copy")).to_be_disabled()
        assert page.evaluate("navigator.clipboard.readText()") == line


def luminance(color):
    levels = np.array(re.findall(r"\d+", color)[:3], float) / 255
    return np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92) @ [0.2126, 0.7152, 0.0722]


@in_one_browser
def test_the_panel_fits_the_window_and_its_boxes_take_their_placeholders(browser, folder):
    with opened(browser, folder, "a.png", "b.png", "--preset", "poster", "--background", "white") as page:
        more(page)
        for width in (1280, 1000, 950, 901):
            page.set_viewport_size({"width": width, "height": 800})
            for button in ("#save", "#undo", "#copy"):
                expect(page.locator(button)).to_be_in_viewport(ratio=1)
            last = page.locator("#view label").last.bounding_box()
            assert last["x"] + last["width"] <= page.locator("aside").bounding_box()["x"]

        for option in ("background", "paper", "superpixels", "resize", "merge"):
            enter(page, option, page.get_attribute(f"#{option}", "placeholder"))
            expect(page.locator(f"#{option}")).to_have_value("")
        steps(page).to_have_text(["Start", "Background: automatic"])


@in_one_browser
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_automatic_values_have_the_contrast_that_wcag_asks_for(browser, folder, scheme):
    with opened(browser, folder, "b.png") as page:
        page.emulate_media(color_scheme=scheme)
        text = page.evaluate("getComputedStyle(document.querySelector('#regions'), '::placeholder').color")
        panel = page.evaluate("getComputedStyle(document.body).backgroundColor")
        dark, light = sorted(luminance(color) + 0.05 for color in (text, panel))
        assert light / dark > 4.5


def test_a_browser_is_opened_unless_a_flag_says_not_to(folder):
    opener = folder / "opener"
    opener.write_text(f'#!/bin/sh\necho "$1" >> {folder}/opened\n')
    opener.chmod(0o755)
    (folder / "xdg-open").symlink_to(opener)
    os.mkfifo(folder / "opened")
    env = os.environ | {"BROWSER": str(opener), "PATH": f"{folder}:{os.environ['PATH']}"}
    with served(folder, "a.png", env=env):
        with subprocess.Popen(["segment", "--view"], stdout=subprocess.PIPE, text=True, env=env) as run:
            try:
                assert (folder / "opened").read_text() == run.stdout.readline()
            finally:
                run.kill()
