import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from browsing import DOWNLOADS
from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session", autouse=True)
def private_registry(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Keeps the checksums of the tests' outputs out of the user's home."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def face():
    return np.asarray(Image.open(ROOT / "samples/astronaut.png"))[90:225, 170:271]


@pytest.fixture
def command(tmp_path):
    """Runs the `segment` on the PATH in a temporary folder."""
    return lambda line: subprocess.run(["segment", *line.split()], cwd=tmp_path, check=True)


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def launched(request):
    with sync_playwright() as playwright:
        places = {"executable_path": shutil.which(request.param), "downloads_path": DOWNLOADS.name}
        if request.param == "chromium":
            yield playwright.chromium.launch(**places, args=["--disable-gpu"])
        else:
            yield playwright.firefox.launch(**places, channel="moz-firefox")


@pytest.fixture
def browser(launched):
    with launched.new_context(viewport={"width": 1280, "height": 800}) as context:
        yield context
