"""Time the viewer's response to edits, and update docs/view.md and the viewer's screenshot.

    python benches/view.py

Needs playwright, and chromium on the PATH.
"""

import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from common import ROOT, SEGMENT, build, publish, table
from playwright.sync_api import Browser, Page, expect, sync_playwright

# JavaScript that keeps a list `times` in the page, in milliseconds: the time of the latest edit,
# followed by the time of each update of the status line, or end of the work, since then.
WATCH = """() => {
    window.times = [];
    for (const kind of ["change", "pointerup"]) addEventListener(kind, () => (times = [performance.now()]), true);
    const observer = new MutationObserver(() => times.push(performance.now()));
    observer.observe(document.querySelector("#status"), { childList: true });
    new MutationObserver(() => document.body.ariaBusy === "false" && times.push(performance.now()))
        .observe(document.body, { attributeFilter: ["aria-busy"] });
}"""


def settle(page: Page) -> None:
    """Wait until the page is no longer busy."""
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=120_000)


def enter(page: Page, flag: str, value: int) -> None:
    """Type a value in the text box of the option `flag`, and press Enter."""
    page.fill(f"#{flag}", str(value))
    page.keyboard.press("Enter")


def row(name: str, page: Page, changes: Sequence[Callable[[], None]]) -> list[str]:
    """Make each change, and return a row of the median delays to the first and the last update."""
    delays = []
    for change in changes:
        change()
        settle(page)
        start, *drawn = page.evaluate("times")
        delays.append([drawn[0] - start, drawn[-1] - start])
    return [name, *(f"{statistics.median(column):.0f}" for column in zip(*delays, strict=True))]


def clicks(name: str, page: Page) -> list[str]:
    """Switch to the cut-out, and return the table row for several clicks across the image."""
    page.get_by_label("Cut-out", exact=True).check()
    settle(page)
    return row(name, page, [partial(page.mouse.click, x, 500) for x in range(200, 900, 150)])


@contextmanager
def opened(browser: Browser, *flags: str) -> Iterator[Page]:
    """Start the viewer on the sample photo with these flags, and yield its loaded page."""
    line = [str(SEGMENT), "--view", "--no-browser", "-q", "samples/sunset.jpg", *flags]
    run = subprocess.Popen(line, cwd=ROOT, stdout=subprocess.PIPE, text=True)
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
