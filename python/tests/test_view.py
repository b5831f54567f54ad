"""`segment --view`, in headless Chromium and Firefox."""

import http.client
import io
import json
import shlex
import shutil
import subprocess
from urllib.parse import urlsplit

import numpy as np
import pytest
import tifffile
from browsing import (
    STRIPES,
    assert_all_agree,
    assert_saved_equals_the_commands,
    command,
    download,
    drag,
    enter,
    more,
    opened,
    pick,
    place,
    served,
    settled,
    shown,
    visited,
    write,
)
from conftest import ROOT
from PIL import Image
from playwright.sync_api import expect

import modeseek

ODD_NAME = "-it's <b>$HOME {cut}.png"


def test_every_saved_file_equals_that_of_the_shown_command(browser, face, tmp_path):
    Image.fromarray(face).save(tmp_path / ODD_NAME)
    with opened(browser, tmp_path, "-r", "9", "--kernel", "gaussian", "--keep", "50,40", "--", ODD_NAME) as page:
        expect(page.locator("h1")).to_have_text(ODD_NAME)
        expect(page.locator("#range")).to_have_value("9")
        pick(page, "Picture")
        enter(page, "regions", "12")
        enter(page, "colors", "5")
        page.check("#curves")
        expect(page.locator("#status")).to_contain_text("12 regions")
        command(page).to_contain_text("--kernel gaussian")
        for view, outputs in {
            "Picture": ["output png", "output svg"],
            "Smoothed": ["smoothed jpg"],
            "Outlines": ["outlines png", "stats csv"],
            "Paint by numbers": ["sheet svg"],
            "Cut-out": ["cutout png"],
        }.items():
            pick(page, view)
            for output in outputs:
                assert_saved_equals_the_commands(page, tmp_path, output)

        enter(page, "resize", "90")
        pick(page, "Outlines")
        assert (
            json.loads(assert_saved_equals_the_commands(page, tmp_path, "polygons json"))["images"][0]["width"] == 101
        )


def test_objects_are_counted_and_outlined(browser, tmp_path):
    shutil.copy(ROOT / "samples/coins.png", tmp_path)
    with opened(browser, tmp_path, "coins.png") as page:
        page.get_by_label("Count", exact=True).check()
        expect(page.get_by_label("Outlines")).to_be_checked()
        expect(page.locator("#status")).to_contain_text("24 regions")
        enter(page, "min_size", "2100")
        expect(page.locator("#status")).to_contain_text("4 regions")
        assert_saved_equals_the_commands(page, tmp_path, "stats csv")


def test_a_drawing_is_traced_and_a_poster_gets_paper_and_detail(browser, tmp_path):
    shutil.copy(ROOT / "samples/logo.png", tmp_path)
    with opened(browser, tmp_path, "logo.png", "--resize", "300") as page:
        pick(page, "Trace", "Stacked shapes", "No background shape")
        command(page).to_contain_text("--resize 300 --preset trace --stacked --drop-ground --output")
        assert b"<svg" in assert_all_agree(page, tmp_path)

        pick(page, "Poster")
        page.select_option("#format", "output jpg")
        enter(page, "paper", "a4")
        enter(page, "quality", "10")
        expect(page.locator("#detail")).to_be_checked()
        page.check("#marks-detail")
        drag(page, (500, 300), (700, 450))
        command(page).to_contain_text("--detail=")
        page.uncheck("#marks-detail")
        assert_all_agree(page, tmp_path)
        pick(page, "Paint by numbers")
        assert assert_all_agree(page, tmp_path).startswith(b"%PDF")


def test_a_saved_look_gives_the_saved_file_and_has_no_clicks(browser, face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    (tmp_path / "Ann's inks.txt").write_text("#102030\n#e0a080\n")
    with opened(browser, tmp_path, "in.png", "--palette", "Ann's inks.txt", "--curves=2", "--keep", "50,40") as page:
        pick(page, "Picture")
        enter(page, "resize", "90")
        page.select_option("#format", "output webp")
        enter(page, "quality", "60")
        expected = assert_saved_equals_the_commands(page, tmp_path, "output webp")
        shutil.move(download(page, "#save-look"), tmp_path / "look.txt")
        subprocess.run(["segment", "in.png", "@look.txt", "-o", "out.webp"], cwd=tmp_path, check=True)
        assert (tmp_path / "out.webp").read_bytes() == expected

        pick(page, "Cut-out")
        enter(page, "canvas", "50x40")
        enter(page, "margin", "8%")
        pick(page, "Matte")
        assert_all_agree(page, tmp_path)
        shutil.move(download(page, "#save-look"), tmp_path / "look.txt")
        flags = (tmp_path / "look.txt").read_text().splitlines()[1:]
        assert flags == ["--canvas 50x40", "--margin 8%", "--resize 90"]


def test_a_cutout_is_made_and_undone_by_keyboard_and_pointer(browser, face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    with opened(browser, tmp_path, "in.png") as page:
        page.hover("canvas")
        expect(page.locator("#measurements")).to_contain_text("compactness")
        page.press("canvas", "k")
        command(page).to_contain_text("--keep 50,67 --cutout")
        page.click("canvas", position={"x": 500, "y": 600}, modifiers=["Shift"])
        command(page).to_contain_text("--drop")
        page.keyboard.press("Control+z")
        command(page).not_to_contain_text("--drop")
        zoom = page.text_content("#zoom-fit")
        page.press("canvas", "+")
        expect(page.locator("#zoom-fit")).not_to_have_text(zoom)


def test_a_drag_draws_a_box_or_a_stroke(browser, face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    with opened(browser, tmp_path, "in.png") as page:
        pick(page, "Cut-out")
        drag(page, (350, 150), (600, 500))
        command(page).to_contain_text("--box")
        page.check("#brush")
        page.get_by_label("Drop", exact=True).check()
        drag(page, (400, 300), (500, 320), (520, 400))
        command(page).to_contain_text("--drop-stroke")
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
        more(page).uncheck("#fast")
        # This would take many minutes.
        write(page, "spatial", "256")
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_contain_text("Preview")
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.check("#fast")
        enter(page, "spatial", "")
        expect(page.locator("#status")).to_have_text(true_result)


def test_each_picture_keeps_its_work_through_steps_and_a_reload(browser, face, tmp_path):
    for name in ("a.png", "b.png"):
        Image.fromarray(face).save(tmp_path / name)
    with opened(browser, tmp_path, ".") as page:
        enter(page, "spatial", "5")
        page.press("canvas", "k")
        command(page).to_contain_text("a.png -s 5 --keep 50,67 --cutout")
        page.press("#format", "n")
        expect(page.locator("#position")).to_have_text("1 of 2")
        page.press("canvas", "n")
        command(page).to_contain_text("b.png --cutout")
        page.press("canvas", "k")
        command(page).to_contain_text("b.png -s 5 --keep")
        enter(page, "spatial", "6")
        page.reload()
        command(page).to_contain_text("b.png -s 6 --keep")
        page.click("#previous")
        command(page).to_contain_text("a.png -s 5 --keep 50,67 --cutout")
        enter(page, "resize", "45")
        command(page).to_contain_text("--resize 45 -s 5 --keep 17,22 --cutout")
        assert_saved_equals_the_commands(page, tmp_path, "cutout png")


def test_two_tabs_both_work_and_the_page_says_how_to_go_on_without_the_program(browser, tmp_path):
    Image.open(ROOT / "samples/coffee.png").resize((900, 600)).save(tmp_path / "in.bmp")
    words = ("in.bmp", "--resize", "810")
    with served(tmp_path, *words) as (run, address), visited(browser, address) as one, visited(browser, address) as two:
        for page, radius, regions in ((one, "9", "7"), (two, "6", "11")):
            for option, text in (("regions", regions), ("spatial", radius)):
                write(page, option, text)
                page.keyboard.press("Enter")
        expect(one.locator("#status")).to_contain_text(" 7 regions")
        expect(two.locator("#status")).to_contain_text(" 11 regions")
        one.reload()
        command(one).to_contain_text("-s 9 --regions 7")
        one.press("canvas", "k")
        settled(one)
        pick(one, "Picture")
        run.kill()
        expect(one.locator("#stopped")).to_contain_text("To go on from here, run this command")
        command(one).to_contain_text("-s 9 --regions 7")
        program, *words, last = shlex.split(one.text_content("#resume"))
    assert (program, last) == ("segment", "--view")
    with opened(browser, tmp_path, *words) as page:
        command(page).to_contain_text("-s 9 --keep 405,270")
        pick(page, "Picture")
        expect(page.locator("#status")).to_have_text("810 × 540 · 7 regions")


def test_alpha_shows_as_it_is_saved_and_a_click_on_nothing_is_passed_over(browser, tmp_path):
    alpha = np.repeat([[255, 128, 255, 0]], 30, 1).repeat(90, 0).astype("u1")
    Image.fromarray(np.dstack([STRIPES, alpha])).save(tmp_path / "in.png")
    with opened(browser, tmp_path, "in.png") as page:
        assert {tuple(color) for color in shown(page, *((x, 40) for x in range(95, 115)))} == {(255,) * 3, (224,) * 3}
        enter(page, "background", "black")
        np.testing.assert_allclose(shown(page, (15, 40), (45, 40)), [[200, 30, 30], [15, 80, 30]], atol=1)
        pick(page, "Cut-out")
        page.mouse.click(*place(page, 105, 40))
        expect(page.locator("#notice")).to_contain_text("transparent")
        page.mouse.click(*place(page, 15, 40))
        command(page).to_contain_text(" --keep 15,40 --cutout")
        expect(page.locator("#history option")).to_have_count(3)


def test_a_scene_has_one_stretch_and_shows_the_tables_values(browser, tmp_path):
    steps = np.repeat([[21_000, 23_456, 24_000, 40_000]], 30, 1).repeat(90, 0)
    scene = np.dstack([steps + band for band in range(13)]).astype("u2")
    scene[0, 0] += 9
    tifffile.imwrite(tmp_path / "in.tif", scene, planarconfig="contig", photometric="minisblack")
    with opened(browser, tmp_path, "in.tif", "-r", "100", "--regions", "3") as page:
        # The two middle stripes are one region, at 23,728 of the input's 21,000 to 40,000.
        np.testing.assert_allclose(shown(page, (45, 70)), [[255 * 2728 / 19_000] * 3], atol=1)
        expect(page.locator("#format")).to_have_value("output tif")
        assert b'"#252525"' in assert_all_agree(page, tmp_path, "output svg")
        enter(page, "regions", "1")
        np.testing.assert_allclose(shown(page, (45, 70)), [[255 * 6114 / 19_000] * 3], atol=1)
        page.mouse.move(*place(page, 45, 70))
        expect(page.locator("#measurements")).to_contain_text("mean_1327,126.001")


def test_a_keep_after_drops_adds_to_what_is_left(browser, tmp_path):
    Image.fromarray(STRIPES).save(tmp_path / "in.png")
    with opened(browser, tmp_path, "in.png") as page:
        pick(page, "Cut-out")
        for tool, x in (("Drop", 15), ("Drop", 105), ("Keep", 45)):
            page.get_by_label(tool, exact=True).check()
            page.mouse.click(*place(page, x, 40))
            command(page).to_contain_text(f"{x},40")
        expect(page.get_by_label("Keep the rest")).to_be_checked()
        saved = np.asarray(Image.open(io.BytesIO(assert_saved_equals_the_commands(page, tmp_path, "cutout png"))))
        assert saved[40, 15::30, 3].tolist() == [0, 255, 255, 0]
        np.testing.assert_array_equal(saved, modeseek.cutout(STRIPES, (45, 40), [(15, 40), (105, 40)], keep_rest=True))


def test_one_history_holds_typing_and_clicks_and_a_look_erases_nothing(browser, face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    with opened(browser, tmp_path, "in.png") as page:
        page.press("canvas", "k")
        command(page).to_contain_text("--keep")
        pick(page, "Picture")
        enter(page, "colors", "5")
        page.get_by_label("Poster").check()
        command(page).to_have_text("segment in.png --preset poster --colors 5 --output '{name}-poster.png'")

        write(page, "regions", "9")
        page.keyboard.press("Control+z")
        expect(page.locator("#regions")).to_have_value("")
        steps = ["Start", "Cut-out: keep 50,67", "Colours: 5", "Look: poster", "Regions: 9"]
        expect(page.locator("#history option")).to_have_text(steps)
        page.keyboard.press("Control+Shift+z")
        command(page).to_contain_text("--regions 9")
        page.select_option("#history", index=1)
        page.click("#undo")
        command(page).to_have_text("segment in.png --output '{name}-painted.png'")
        page.click("#redo")
        command(page).to_contain_text("--keep 50,67")


def test_numbers_are_read_as_meant_and_errors_name_the_controls(browser, face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    with opened(browser, tmp_path, "in.png") as page:
        enter(page, "min_size", "1,200")
        enter(page, "range", "5,5")
        command(page).to_contain_text("-r 5.5 -m 1200 ")
        for option, text in (("range", "1,200"), ("regions", "5,5")):
            enter(page, option, text)
            expect(page.locator(f"#{option}")).to_have_attribute("aria-invalid", "true")
        command(page).to_contain_text("-r 5.5 -m 1200 --output")
        pick(page, "Paint by numbers")
        command(page).to_contain_text("--preset poster")
        pick(page, "Plain")
        command(page).to_contain_text("Paint by numbers needs a limited palette; add Colours, Palette, Look: poster")
        expect(page.locator("#save")).to_be_disabled()
        pick(page, "Picture", "Poster")
        page.select_option("#format", "output jpg")
        for option, text in (("quality", "101"), ("paper", "b9"), ("merge", "7"), ("resize", "0")):
            enter(page, option, text)
            label = page.locator(f"label:has(#{option})").inner_text().strip()
            expect(page.locator("#error")).to_contain_text(label)
            enter(page, option, "")
            expect(page.locator("#error")).to_be_hidden()


def test_a_file_that_changes_on_disk_is_read_again(browser, face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    with opened(browser, tmp_path, "in.png") as page:
        Image.fromarray(STRIPES).save(tmp_path / "in.png")
        expect(page.locator("#status")).to_have_text("120 × 90 · 4 regions")


def test_with_no_input_it_takes_each_dropped_file_that_it_can(browser, tmp_path):
    name = "a long name, " * 15 + "100%.png"
    Image.fromarray(STRIPES).save(tmp_path / name)
    # A browser hands over a folder as a file that cannot be read.
    drop = """(contents) => {
        const files = contents.map(([name, bytes]) => new File([new Uint8Array(bytes)], name));
        for (const file of files) {
            if (file.name === "folder") file.arrayBuffer = () => Promise.reject(new DOMException());
            if (file.name === "huge.tif") Object.defineProperty(file, "size", { value: 3e8 });
        }
        document.dispatchEvent(Object.assign(new Event("drop"), { dataTransfer: { files } }));
    }"""
    with opened(browser, tmp_path) as page:
        expect(page.locator("#welcome")).to_contain_text("250 MB")
        page.evaluate(drop, [["notes.txt", list(b"no picture")]])
        expect(page.locator("#error")).to_contain_text("notes.txt")
        photo = list((tmp_path / name).read_bytes())
        page.evaluate(drop, [["folder", []], [name, photo], ["huge.tif", []], ["last.png", photo]])
        expect(page.locator("#position")).to_have_text("2 of 3")
        expect(page.locator("#status")).to_have_text("120 × 90 · 4 regions")
        assert page.locator("h1").evaluate("own => own.scrollWidth <= own.clientWidth")
        assert_saved_equals_the_commands(page, tmp_path, "output png")
        assert page.is_visible("#refused") and page.is_hidden("#scope")
        expect(page.locator("#refused")).to_contain_text("folder cannot be read")
        expect(page.locator("#refused")).to_contain_text("huge.tif is over 250 MB")
        page.click("#dismiss")
        expect(page.locator("#refused")).to_be_hidden()


def test_fingers_tap_drag_and_pinch(launched, face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    phone = launched.new_context(viewport={"width": 500, "height": 900}, has_touch=True)
    with phone, opened(phone, tmp_path, "in.png") as page:
        pick(page, "Cut-out")
        if launched.browser_type.name != "chromium":
            pytest.skip("Playwright cannot touch Firefox's screen")
        page.touchscreen.tap(*place(page, 50, 60))
        command(page).to_contain_text("--keep 50,60")
        session = phone.new_cdp_session(page)

        def move_fingers(*moments):
            kinds = ["touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"]
            for kind, fingers in zip(kinds, [*moments, []], strict=True):
                points = [dict(zip("xy", place(page, *own), strict=True), id=n) for n, own in enumerate(fingers)]
                session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        move_fingers([(10, 10)], [(40, 50)], [(80, 99)])
        command(page).to_contain_text("--box 10,10,81,100")
        zoom = int(page.text_content("#zoom-fit")[:-1])
        move_fingers([(40, 60), (60, 60)], [(30, 60), (70, 60)])
        page.locator("#zoom-fit").filter(has_not_text=f"{zoom}%").wait_for()
        assert int(page.text_content("#zoom-fit")[:-1]) > 1.4 * zoom
        expect(page.locator("#history option")).to_have_count(3)


def test_only_the_own_page_is_answered_and_only_within_limits(face, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    with served(tmp_path, "in.png") as (_, address):
        own = urlsplit(address)

        def status(question, path=own.path, **headers):
            connection = http.client.HTTPConnection(own.netloc)
            connection.request("POST", f"{path}ask", json.dumps(question | {"tab": 1}), headers)
            return connection.getresponse().status

        start = {"ask": "start"}
        assert own.hostname == "127.0.0.1" and status(start) == 200
        assert status(start, "/") == status(start, f"/{'0' * 32}/") == 403
        assert status(start, Host="other.example") == status(start, Origin="http://other.example") == 403
        assert status(start | {"padding": "x" * 2**21}) == 413
        window = {"corner": [0, 0], "scale": 1, "size": [5000, 5000]}
        assert status({"ask": "input", "window": window}) == 422
        for flags in ({"mask": "in.png"}, {"detail": "in.png"}, {"palette": "in.png"}):
            choices = {"picture": 0, "options": flags}
            assert status({"ask": "save", "choices": choices}) == 422
        assert status({"ask": "save"}) == 200
