"""What earlier releases pickled opens whole. `pickles/make.py` wrote the files, under each release."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import binary_dilation
from skimage.segmentation import find_boundaries

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def stored(version):
    return pickle.loads((Path(__file__).parent / f"pickles/{version}.pickle").read_bytes())


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_fitted_model_predicts_and_fits_again(version):
    model, values = stored(version)["model"]
    np.testing.assert_array_equal(model.cluster_centers_, values["centres"])
    assert model.predict([[1.0], [19.0]]).tolist() == values["labels"][[0, 2]].tolist()
    assert model.fit([[0.0], [2.0]]).cluster_centers_.tolist() == [[1.0]]


@pytest.mark.parametrize("name", ["plain", "cut", "poster", "palette", "superpixels", "scene", "measured"])
def test_a_result_of_0_2_0_has_the_values_that_it_had(name):
    result, values = stored("0.2.0")[name]
    # A pickle holds the pixels' own borders, and curves are fitted to those when it is drawn.
    is_far = ~binary_dilation(find_boundaries(values["labels"]), np.ones((3, 3)))
    exact = is_far if name in ("poster", "palette") else ...
    for own in (result, pickle.loads(pickle.dumps(result))):
        np.testing.assert_array_equal(own.labels, values["labels"], strict=True)
        np.testing.assert_array_equal(own.painted[exact], values["painted"][exact], strict=True)
        for column, expected in values["stats"].items():
            np.testing.assert_array_equal(own.stats[column], expected, column)


def test_a_result_of_0_2_0_can_be_cut_again():
    result, values = stored("0.2.0")["cut"]
    finer = result.cut(regions=9).labels
    assert len(set(zip(finer.ravel(), values["labels"].ravel(), strict=True))) == 9
