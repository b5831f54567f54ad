import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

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
