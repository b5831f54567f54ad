"""`model="sam"`, with the real weights. The first run downloads them."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image

import modeseek

ASTRONAUT = ROOT / "samples/astronaut.png"
# Columns and rows: her hair, face, collar and both sleeves; and the flag, the wall and the shuttle.
ON_HER = np.transpose([(215, 45), (225, 130), (230, 240), (70, 350), (330, 310)])
BESIDE_HER = np.transpose([(40, 100), (330, 60), (410, 150)])


@pytest.fixture(scope="module")
def astronaut():
    return modeseek.segment(Image.open(ASTRONAUT), model="sam")


@pytest.mark.parametrize("marks", [{"box": (20, 10, 370, 512)}, {"keep": [(150, 350), (225, 130), (215, 45)]}])
def test_the_astronaut_takes_one_box_or_a_few_clicks(astronaut, marks):
    alpha = astronaut.cutout(**marks)[..., 3].T
    assert alpha[tuple(ON_HER)].min() == 255 and alpha[tuple(BESIDE_HER)].max() == 0


def test_a_box_drops_her_head_and_leaves_no_sliver(astronaut):
    alpha = astronaut.cutout(box=(20, 10, 370, 512), drop_box=(145, 10, 305, 195))[..., 3]
    # The ring of her collar begins just below row 135.
    assert alpha[:135].max() == 0 and alpha[350, 70] == alpha[310, 330] == 255


@pytest.mark.parametrize("row", [100, 200, 300])
def test_a_click_just_beside_an_object_touches_it_up(astronaut, row):
    marks = [("box", (20, 10, 370, 512))]
    before = astronaut.cutout(marks=marks)[..., 3] > 127
    column = int(before[row].argmax()) - 3
    after = astronaut.cutout(marks=[*marks, ("keep", (column, row))])[..., 3] > 127
    assert after[row, column] and (after != before).sum() < before.sum() / 10


def test_the_command_gives_the_same_and_its_cuts_join_our_own_regions(astronaut, command, tmp_path):
    command(f"{ASTRONAUT} --model sam --merge 0.5 --labels l.npy --cutout c.png --keep 150,350 --report r.jsonl")
    assert json.loads((tmp_path / "r.jsonl").read_text())["settings"]["model"] == "sam"
    np.testing.assert_array_equal(Image.open(tmp_path / "c.png"), astronaut.cutout((150, 350)))
    labels = np.load(tmp_path / "l.npy")
    np.testing.assert_array_equal(labels, astronaut.cut(merge=0.5).labels)
    assert len(np.unique(np.stack([astronaut.labels.ravel(), labels.ravel()]), axis=1).T) == astronaut.count
    assert not set(labels.T[tuple(ON_HER)]) & set(labels.T[tuple(BESIDE_HER)])


def test_a_point_gives_its_object_more_detail_and_leaves_the_rest():
    usual, finer = (
        modeseek.smooth(Image.open(ASTRONAUT), preset="paint", **keywords)
        for keywords in ({}, {"model": "sam", "detail": (225, 130)})
    )
    changed = (usual != finer).any(2)
    assert changed[90:170, 185:265].mean() > 0.1 and not changed[:, 400:].any()


def refusal(folder, model):
    line = ["segment", ASTRONAUT, "--model", model, "--regions", "5", "-o", "out.png"]
    run = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    assert run.returncode != 0 and not (folder / "out.png").exists()
    return run.stderr


@pytest.fixture
def empty_hub():
    """A stand-in for the hub that has no files. Gives its address, and the list of the paths that it was asked for."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", paths
        server.shutdown()


def os_error(cache, endpoint, offline="0"):
    """The message of the OSError that loading the model raises. It takes a new process, since a model is kept."""
    script = "import modeseek\ntry: modeseek.segment([[0, 1]], model='sam')\nexcept OSError as error: print(error)"
    direct = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment = direct | {"HF_HUB_CACHE": str(cache), "HF_ENDPOINT": endpoint, "HF_HUB_OFFLINE": offline}
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)


def test_a_failed_download_is_an_os_error(empty_hub, tmp_path):
    endpoint, _ = empty_hub
    message = os_error(tmp_path, endpoint)
    assert endpoint in message and "404" in message
    assert not list(tmp_path.glob("*/snapshots/*/*"))


def test_a_damaged_file_is_downloaded_again_or_else_named(empty_hub, tmp_path):
    endpoint, paths = empty_hub
    snapshot = tmp_path / "models--facebook--sam2.1-hiera-tiny/snapshots/de431c4043854a71d8101e17995dfe596bf101a5"
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").write_text("{}")
    message = os_error(tmp_path, endpoint, offline="1")
    assert str(snapshot / "config.json") in message and "HF_HUB_OFFLINE" in message and not paths
    assert os_error(tmp_path, endpoint) and paths[0].endswith("/config.json")


def test_a_folder_that_cannot_be_read_is_an_os_error(tmp_path):
    with pytest.raises(OSError, match="config.json"):
        modeseek.segment([[0, 1]], model=tmp_path)


def test_a_folder_with_no_weights_or_the_wrong_ones_is_named(tmp_path):
    (tmp_path / "other").mkdir()
    assert "config.json" in refusal(tmp_path, "other")
    (tmp_path / "other/config.json").write_text('{"model_type": "bert"}')
    (tmp_path / "other/model.safetensors").write_text("")
    assert "SAM 2" in refusal(tmp_path, "other")
