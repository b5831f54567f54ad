import numpy as np
import pytest
import sklearn.cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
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


def test_predict_gives_the_labels_far_from_zero():
    times = 1.7e9 + np.random.default_rng(0).normal([0, 6], 1, (200, 2)).reshape(-1, 1)
    model = modeseek.MeanShift(bandwidth=2).fit(times)
    np.testing.assert_array_equal(model.predict(times), model.labels_)
    np.testing.assert_array_equal(model.labels_, abs(times - model.cluster_centers_.T).argmin(1))


def test_bin_seeding_parts_blobs_in_many_dimensions():
    centres = np.array([[-0.4], [0.4]]) * np.ones(128)
    points, truth = make_blobs(200, centers=centres, cluster_std=0.1, random_state=0)
    labels = modeseek.MeanShift(bandwidth=3, bin_seeding=True).fit_predict(points)
    assert adjusted_rand_score(labels, truth) == 1


def test_two_repeated_values_are_two_clusters():
    model = modeseek.MeanShift().fit(np.repeat([[0.0], [1.0]], 50, 0))
    assert sorted(model.cluster_centers_.ravel()) == [0, 1]


def test_a_long_tail_belongs_to_the_mode_that_it_climbs_to():
    tail = np.sqrt(np.linspace(0, 1, 400)) * -10 + 10
    points = np.append(tail, np.linspace(12.5, 13, 50))[:, None]
    by_climb = modeseek.MeanShift(bandwidth=2, label_by="climb").fit(points)
    assert by_climb.labels_.tolist() == [0] * 400 + [1] * 50
    assert by_climb.predict([[9.0]]).tolist() == [0]
    assert modeseek.MeanShift(bandwidth=2).fit(points).predict([[9.0]]).tolist() == [1]


@pytest.mark.parametrize("label_by", ["nearest", "climb"])
def test_the_approximate_mode_agrees_with_the_exact_one(label_by):
    points, _ = make_blobs(4000, n_features=3, centers=10, center_box=(-20, 20), random_state=0)
    exact, rough = (modeseek.MeanShift(bandwidth=2.5, label_by=label_by, approximate=way) for way in (False, True))
    assert adjusted_rand_score(exact.fit_predict(points), rough.fit_predict(points)) > 0.99
    np.testing.assert_array_equal(rough.predict(points[:99]), rough.labels_[:99])


@pytest.mark.parametrize("options", [{}, {"quantile": 0.07}, {"n_samples": 90, "random_state": 3}])
def test_the_estimated_bandwidth_is_scikit_learns(options):
    theirs = sklearn.cluster.estimate_bandwidth(POINTS, **options)
    assert modeseek.estimate_bandwidth(POINTS, **options) == pytest.approx(theirs, 1e-12)


def test_the_bandwidth_in_use_is_kept():
    assert modeseek.MeanShift().fit(POINTS).bandwidth_ == modeseek.estimate_bandwidth(POINTS)
    assert modeseek.MeanShift(bandwidth=2).fit(POINTS).bandwidth_ == 2


@pytest.mark.filterwarnings("error")
def test_one_cluster_from_the_default_bandwidth_gets_advice():
    points, _ = make_blobs(300, n_features=32, centers=10, random_state=0)
    with pytest.warns(UserWarning, match="one cluster.*quantile"):
        assert len(modeseek.MeanShift().fit(points).cluster_centers_) == 1
    advised = modeseek.MeanShift(bandwidth=modeseek.estimate_bandwidth(points, quantile=0.05))
    assert len(advised.fit(points).cluster_centers_) == 10
    modeseek.MeanShift(bandwidth=1000).fit(points)
