import json
import pickle

import numpy as np
import pytest
import shapely
from lime.lime_image import LimeImageExplainer
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.mask import decode
from skimage.measure import label as connected
from skimage.measure import regionprops_table

import modeseek

# pycocotools trails NumPy's array protocol.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")


def test_superpixels_are_like_those_of_slic_and_the_commands(face, command, tmp_path):
    labels = modeseek.superpixels(face, 40, compactness=2)
    assert labels.dtype == np.intp and labels.shape == face.shape[:2]
    assert np.unique(labels).tolist() == list(range(1, 41)) and connected(labels, connectivity=1).max() == 40
    Image.fromarray(face).save(tmp_path / "in.png")
    command("in.png --superpixels 40 --compactness 2 --labels labels.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "labels.npy"), labels)
    np.testing.assert_array_equal(modeseek.segment(face, superpixels=40, compactness=2).labels, labels)

    valid = np.indices(face.shape[:2]).sum(0) > 40
    from_zero = modeseek.superpixels(face, 10, start_label=0, mask=valid)
    assert ((from_zero == -1) == ~valid).all() and from_zero.max() == 9


def test_lime_perturbs_every_superpixel(face):
    hidden = np.zeros(face.shape[:2], bool)

    def classify(images):
        hidden[:] |= (images != face).any((0, 3))
        return np.ones((len(images), 1))

    def superpixels(image):
        return modeseek.superpixels(image, 12, start_label=0)

    explainer = LimeImageExplainer(random_state=0)
    explainer.explain_instance(face, classify, top_labels=1, hide_color=1, num_samples=30, segmentation_fn=superpixels)
    assert hidden[(face != 1).any(2)].all()


def test_coco_masks_decode_to_the_labels(face, command, tmp_path):
    image = face.copy()
    image[40:90, 20:70] = 0
    image[60:70, 40:50] = 255
    result = modeseek.segment(image)
    assert any(len(polygon["coordinates"]) > 1 for polygon in result.polygons())
    Image.fromarray(image).save(tmp_path / "in.png")
    command("in.png --polygons coco.json")
    data_set = COCO(tmp_path / "coco.json")
    assert data_set.dataset["annotations"] == json.loads(json.dumps(result.coco()))
    assert data_set.imgs[1]["file_name"] == "in.png"
    for number, annotation in data_set.anns.items():
        np.testing.assert_array_equal(decode(annotation["segmentation"]), result.labels == number)


def test_the_callers_labels_are_measured_under_their_own_numbers(face):
    labels = np.random.default_rng(0).choice([0, 4, 70, 2**40], (9, 7)).repeat(15, 0).repeat(15, 1)[:, :101]
    result = modeseek.measure(face, labels)
    assert result.stats["label"].tolist() == [4, 70, 2**40]
    theirs = regionprops_table(np.searchsorted([0, 4, 70], labels), face, properties=["area", "intensity_mean"])
    np.testing.assert_allclose(result.stats["mean_2"], theirs["intensity_mean-1"])
    shapes = [shapely.geometry.shape(polygon) for polygon in result.polygons()]
    assert shapely.is_valid(shapes).all() and shapely.area(shapes).tolist() == theirs["area"].tolist()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).labels, labels)


def test_positions_are_x_and_y():
    image = np.zeros((20, 30), "u1")
    image[4:7, 20:25] = 200
    assert (modeseek.segment(image).positions[4:7, 20:25] == [22, 5]).all()


def test_a_segmentation_survives_pickling(face):
    masked = np.ma.masked_array(face, np.indices(face.shape)[0] < 9)
    result = modeseek.segment(masked, regions=9, colors=3, spatial=5)
    copy = pickle.loads(pickle.dumps(result))
    for name in ("labels", "painted", "smoothed"):
        np.testing.assert_array_equal(getattr(copy, name), getattr(result, name), strict=True)
    np.testing.assert_array_equal(copy.cut(regions=30).labels, result.cut(regions=30).labels)
    assert copy.settings == result.settings
