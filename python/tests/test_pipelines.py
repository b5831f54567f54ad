import json
import pickle

import numpy as np
import pytest
import shapely
from conftest import ROOT
from lime.lime_image import LimeImageExplainer
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.mask import decode
from scipy.cluster.hierarchy import dendrogram, fcluster, is_valid_linkage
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


def test_counted_objects_equal_the_commands_and_survive_pickling(command, tmp_path):
    coins = Image.open(ROOT / "samples/coins.png")
    result = modeseek.segment(coins, preset="count")
    coins.save(tmp_path / "in.png")
    command("in.png --preset count --labels labels.npy --outlines outlines.png")
    copy = pickle.loads(pickle.dumps(result))
    for each in (result, copy, modeseek.segment(coins, **result.settings)):
        assert each.count == len(each.stats["area"]) == len(each.polygons()) == 24
        np.testing.assert_array_equal(each.labels, np.load(tmp_path / "labels.npy"))
        np.testing.assert_array_equal(each.outlines, Image.open(tmp_path / "outlines.png"))

    empty = modeseek.segment(np.zeros((20, 30), "u2"), preset="count")
    assert empty.count == len(empty.stats["area"]) == 0 and empty.pool(np.ones((2, 3, 9))).shape == (0, 9)


def enlarged_alike(labels, grid):
    """Repeats the labels and a map of cells until both have the same rows and columns."""
    (height, width), (rows, columns) = labels.shape, grid.shape[:2]
    return labels.repeat(rows, 0).repeat(columns, 1), grid.repeat(height, 0).repeat(width, 1)


@pytest.mark.parametrize("cells", [(1, 1), (7, 7), (5, 8), (18, 27), (25, 31)])
def test_each_cell_is_pooled_by_its_overlap(cells):
    random = np.random.default_rng(0)
    labels = random.choice([0, 3, 8, 9, 40], (6, 9)).repeat(3, 0).repeat(3, 1)
    regions = modeseek.measure(np.zeros(labels.shape, "u1"), labels, background=0)
    features, classes = random.random((*cells, 4), "f4"), random.integers(-1, 2, cells)

    large, values = enlarged_alike(labels, features)
    means = [values[large == label].mean(0, float) for label in (3, 8, 9, 40)]
    np.testing.assert_allclose(regions.pool(features, channel_axis=-1), np.float32(means), 1e-6, strict=True)
    np.testing.assert_allclose(regions.pool(features[..., 1]), np.transpose(means)[1], 1e-6)
    large, values = enlarged_alike(labels, classes)
    commonest = [np.bincount(values[large == label] + 1).argmax() - 1 for label in (3, 8, 9, 40)]
    assert regions.pool(classes, majority=True).tolist() == commonest


def test_pooling_finds_the_channels_or_asks(face):
    regions = modeseek.segment(face, regions=5)
    for shape in [(64, 14, 14), (3, 8, 6), (384, 9, 7)]:
        features = np.random.default_rng(0).random(shape)
        expected = regions.pool(features, channel_axis=0)
        np.testing.assert_array_equal(regions.pool(features), expected)
        np.testing.assert_array_equal(regions.pool(np.moveaxis(features, 0, 2)), expected)
    with pytest.raises(ValueError, match="channel_axis"):
        regions.pool(np.ones((8, 8, 8)))
    with pytest.raises(ValueError, match="batch"):
        regions.pool(np.ones((1, 8, 4, 4)))
    with pytest.raises(ValueError, match="argmax"):
        regions.pool(np.ones((4, 4)), majority=True)


@pytest.mark.parametrize("merge_by", ["objects", "color"])
def test_scipy_cuts_the_linkage_as_we_do(face, merge_by):
    gap = np.indices(face.shape[:2])[0] != 60
    fine = modeseek.segment(face, merge_by=merge_by, mask=gap)
    tree = fine.cut(regions=4).linkage
    assert is_valid_linkage(tree) and len(dendrogram(tree, no_plot=True)["leaves"]) == tree[-1, 3] == fine.count
    cuts = [(fine.cut(regions=n), fcluster(tree, n, "maxclust")) for n in (2, 9, fine.count - 3)]
    cuts += [(fine.cut(merge=t), fcluster(tree, t, "distance")) for t in (0, 0.3, 1)]
    for ours, groups in cuts:
        pairs = set(zip(ours.labels[gap], groups[fine.labels[gap] - 1], strict=True))
        assert len(pairs) == ours.count == groups.max()


def test_a_keyword_of_scikit_image_gets_ours(face):
    with pytest.raises(TypeError, match="give n to modeseek.superpixels"):
        modeseek.superpixels(face, n_segments=100)
    with pytest.raises(TypeError, match="give merge or regions"):
        modeseek.segment(face, scale=100)
    with pytest.warns(UserWarning) as caught:
        modeseek.segment(face, regions=10**6)
    assert caught[0].filename == __file__
