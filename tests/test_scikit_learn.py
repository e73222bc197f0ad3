"""The estimators among scikit-learn's tools, and in a notebook."""

import pickle
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from crosscurrent import BLDA, UVM, MCDMAfp, TopicMiner, UserError
from crosscurrent.config import Job
from harness.jobs import STORIES, planted

ROWS = planted("wire", 160)
TEXTS, LABELS = [row["text"] for row in ROWS], [row["label"] for row in ROWS]
# The others feed the estimator a matrix of numbers.
CHECKS_THAT_NEED_NO_DATA = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_no_attributes_set_in_init",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
    "check_mixin_order",
]


@pytest.fixture(scope="module")
def fitted():
    return TopicMiner().fit(TEXTS)


@pytest.mark.parametrize("check", CHECKS_THAT_NEED_NO_DATA)
@pytest.mark.parametrize("kind", [TopicMiner, MCDMAfp, BLDA, UVM])
def test_scikit_learns_own_checks(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


def test_named_parameters_have_the_job_files_defaults_and_others_survive_cloning():
    assert Job(**TopicMiner().get_params()) == Job()
    assert clone(TopicMiner(max_topics=9, seed=4)).get_params().items() >= {"max_topics": 9, "seed": 4}.items()


@pytest.mark.slow
def test_a_pipeline_predicts_and_a_grid_search_scores():
    assert len(set(make_pipeline(TopicMiner()).fit(TEXTS).predict(TEXTS))) == len(STORIES)
    pipeline = make_pipeline(TopicMiner(), LogisticRegression())
    assert GridSearchCV(pipeline, {"topicminer__resolution": [2]}, cv=2).fit(TEXTS, LABELS).best_score_ > 0.95


@pytest.mark.parametrize("method", ["predict", "assign", "transform", "predict_proba"])
def test_an_unfitted_estimator_raises_scikit_learns_error(method):
    with pytest.raises(NotFittedError) as raised:
        getattr(TopicMiner(), method)(TEXTS)
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), NotFittedError)


def test_a_pipeline_can_ask_for_data_frames():
    pipeline = clone(make_pipeline(TopicMiner()).set_output(transform="pandas"))
    features = pipeline.fit_transform(pd.Series(TEXTS, range(5, 165)))
    assert (features.index[0], list(features)) == (5, list(pipeline.get_feature_names_out()))


def test_the_score_is_higher_for_the_right_labels_and_for_coherent_text(fitted):
    assert fitted.score(TEXTS, LABELS) > 0.95 > 0.2 > fitted.score(TEXTS, sorted(LABELS))
    words = np.random.default_rng(0).permutation(" ".join(TEXTS).split()).reshape(-1, 5)
    assert fitted.score(TEXTS) > fitted.score([" ".join(row) for row in words])


def test_probabilities_agree_with_predict_and_show_a_second_subject(fitted):
    texts = [*TEXTS[:20], "tram strike picket flu vaccine", "!!!"]
    probabilities = fitted.predict_proba(texts)
    np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-5)
    np.testing.assert_array_equal(fitted.classes_[probabilities.argmax(1)][:-1], fitted.predict(texts)[:-1])
    both = fitted.predict([STORIES["tram"], STORIES["flu"]])
    np.testing.assert_array_equal(fitted.classes_[np.argsort(-probabilities[-2])[:2]], both)
    assert probabilities[-1].max() < 0.4
    assert [int(name.split("_")[0]) for name in fitted.get_feature_names_out()] == fitted.classes_.tolist()


def test_setting_themes_regroups_a_fitted_model_without_changing_its_topics():
    miner = TopicMiner(themes=4).fit(TEXTS)
    labels = miner.labels_
    assert len(miner.set_params(themes=2).themes_) == miner.assign(TEXTS)["theme"].nunique() == 2
    np.testing.assert_array_equal(miner.labels_, labels)


def test_a_pickle_holds_the_run_and_goes_on_learning():
    original = TopicMiner().partial_fit(TEXTS[:80])
    data, before = pickle.dumps(original), original.labels_
    expected = original.partial_fit(TEXTS[80:]).documents_
    del original
    restored = pickle.loads(data)
    np.testing.assert_array_equal(restored.labels_, before)
    assert restored.partial_fit(TEXTS[80:]).documents_.equals(expected)


def test_own_embeddings_are_used_and_in_the_place_of_y_draw_a_warning():
    rng, groups = np.random.default_rng(0), np.arange(120) % 2
    vectors = rng.normal(size=(2, 32))[groups] + 0.1 * rng.normal(size=(120, 32))
    texts = [f"{'report' if n % 3 else 'update'} item{n}x" for n in range(120)]
    labels = TopicMiner().fit_predict(texts, embeddings=vectors)
    assert not set(labels[groups == 0]) & set(labels[groups == 1])
    with pytest.warns(UserWarning, match="embeddings="):
        TopicMiner().fit(texts[:5], vectors[:5])
    with pytest.raises(UserError, match="one row for each of the 120"):
        TopicMiner().fit(texts, embeddings=vectors[:5])


def test_a_name_stays_text_in_the_summary_and_the_plots():
    miner, name = TopicMiner().fit(TEXTS), r"<b>$\oops$"
    miner.run_.rename(int(miner.labels_[0]), name)
    assert TopicMiner()._repr_html_() is None
    assert "&lt;b&gt;" in miner.run_._repr_html_()
    for plot in (miner.plot_words, miner.plot_timeline, miner.plot_sources, miner.plot_tree, miner.plot_map):
        figure = plot()
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert figure.findobj(lambda artist: name in getattr(artist, "get_text", str)())


@pytest.mark.slow
def test_the_example_notebook_runs_and_shows_its_plots(tmp_path):
    notebook = nbformat.read(Path(__file__).parent.parent / "examples" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", {})]
    assert (shown.count("image/png"), shown.count("text/html")) == (5, 1)
