import numpy as np
import pytest
import sklearn.cluster
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

import modeseek

POINTS, TRUTH = make_blobs(400, centers=[[0, 0], [9, 1], [2, -9]], random_state=0)


@parametrize_with_checks([modeseek.MeanShift()])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options", [{}, {"bandwidth": 3, "bin_seeding": True}, {"bandwidth": 3, "seeds": [[1, 1], [8, 0]]}]
)
def test_it_agrees_with_scikit_learn(options):
    ours, theirs = (kind(**options).fit(POINTS) for kind in (modeseek.MeanShift, sklearn.cluster.MeanShift))
    order = ours.predict(theirs.cluster_centers_)
    np.testing.assert_allclose(ours.cluster_centers_[order], theirs.cluster_centers_, atol=0.1)
    assert len(order) == len(ours.cluster_centers_) and (ours.labels_ == order[theirs.labels_]).mean() > 0.99


def test_weights_profiles_and_orphans():
    pair = modeseek.MeanShift(bandwidth=5).fit([[0.0], [4.0]], sample_weight=[3, 1])
    assert pair.cluster_centers_.tolist() == [[1.0]]
    assert len(modeseek.MeanShift(bandwidth=1.5, profile="gaussian").fit(POINTS).cluster_centers_) == 3
    orphans = modeseek.MeanShift(bandwidth=1, seeds=[[0.0]], cluster_all=False).fit([[0.0], [0.5], [9.0]])
    assert orphans.labels_.tolist() == [0, 0, -1]
    with pytest.raises(ValueError, match="profile"):
        modeseek.MeanShift(profile="cone").fit(POINTS)


@pytest.mark.parametrize("seed", range(12, 22))
def test_close_modes_are_settled_as_in_scikit_learn(seed):
    points, _ = make_blobs(150, centers=4, random_state=seed)
    ours, theirs = (kind().fit(points) for kind in (modeseek.MeanShift, sklearn.cluster.MeanShift))
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-6)
    assert (ours.labels_ == theirs.labels_).all() and ours.n_iter_ == theirs.n_iter_
