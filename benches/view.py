"""Time the page and remake its picture, and rewrite docs/view.md: python benches/view.py

Needs playwright, and chromium on the PATH.
"""

import os
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from common import ROOT, SEGMENT, build, publish, table
from playwright.sync_api import Browser, Page, expect, sync_playwright

# Notes when the next change is made, and when the page tells that it has drawn something.
WATCH = """() => {
    window.times = [];
    for (const kind of ["change", "pointerup"]) addEventListener(kind, () => (times = [performance.now()]), true);
    const observer = new MutationObserver(() => times.push(performance.now()));
    observer.observe(document.querySelector("#status"), { childList: true });
}"""


def settle(page: Page) -> None:
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=120_000)


def enter(page: Page, flag: str, value: int) -> None:
    page.fill(f"#{flag}", str(value))
    page.keyboard.press("Enter")


def row(name: str, page: Page, changes: Sequence[Callable[[], None]]) -> list[str]:
    delays = []
    for change in changes:
        change()
        # A click first asks what lies under it, and only then is the page busy.
        while page.evaluate("times.length") < 2:
            page.wait_for_timeout(50)
        settle(page)
        start, *drawn = page.evaluate("times")
        delays.append([drawn[0] - start, drawn[-1] - start])
    return [name, *(f"{statistics.median(column):.0f}" for column in zip(*delays, strict=True))]


def clicks(name: str, page: Page) -> list[str]:
    page.get_by_label("Cut-out").check()
    settle(page)
    return row(name, page, [partial(page.mouse.click, x, 500) for x in range(200, 900, 150)])


@contextmanager
def opened(browser: Browser, *flags: str) -> Iterator[Page]:
    line = [str(SEGMENT), "--view", "-q", "samples/sunset.jpg", *flags]
    run = subprocess.Popen(line, cwd=ROOT, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": "true"})
    try:
        page = browser.new_page(viewport={"width": 1366, "height": 800})
        assert run.stdout
        page.goto(run.stdout.readline())
        settle(page)
        page.evaluate(WATCH)
        yield page
    finally:
        run.kill()


def main() -> None:
    build()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with opened(browser) as page:
            page.mouse.move(620, 330)
            expect(page.locator("#measurements")).to_be_visible()
            page.screenshot(path=ROOT / "docs/images/view.jpg", quality=85)
            page.click("summary")
            rows = [
                row("a number of regions", page, [partial(enter, page, "regions", n) for n in (9, 30, 90, 300, 900)]),
                row("a spatial radius", page, [partial(enter, page, "spatial", radius) for radius in (6, 10, 8)]),
                clicks("a click", page),
            ]
        with opened(browser, "--model", "sam") as page:
            rows.append(clicks("a click, with `--model sam`", page))
    publish("view.md", "timing", table(["after", "first update, ms", "full result, ms"], rows))


if __name__ == "__main__":
    main()
