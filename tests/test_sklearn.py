"""The estimators obey scikit-learn's rules, and give the answers of a model on the same rows."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import rsdb
from rsdb.sklearn import ReductSelector, ThreeWayClassifier

THRESHOLDS = rsdb.Thresholds(0.8, 0.2)


@pytest.fixture(scope="module")
def loans():
    frame = rsdb.datasets.loans(400).to_pandas().drop(columns="id")
    return frame.drop(columns="defaulted"), frame["defaulted"].map({True: "bad", False: "good"})


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.parametrize("estimator", [ThreeWayClassifier(), ReductSelector()], ids=repr)
def test_check_estimator(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize(
    "form", [lambda X: X, pl.from_pandas, lambda X: X.to_numpy(object), lambda X: X.to_numpy(object).tolist()]
)
def test_the_classifier_decides_as_a_model_does(db, loans, form):
    X, y = loans
    assert X.isna().any().any()
    db.load("t", X[:300].assign(y=y))
    expected = [row[1] for row in db.create_model("t", "y", thresholds=THRESHOLDS).decide(X[300:]).fetchall()]
    assert set(expected) == {"bad", "good", None}
    fitted = ThreeWayClassifier(thresholds=THRESHOLDS).fit(form(X[:300]), y[:300])
    copy, new = pickle.loads(pickle.dumps(fitted)), form(X[300:])
    assert fitted.decide(new).tolist() == copy.decide(new).tolist() == expected
    assert (fitted.predict(new) == fitted.classes_[fitted.predict_proba(new).argmax(axis=1)]).all()
    assert fitted.set_params(deferred="refer").predict(new).tolist() == [each or "refer" for each in expected]


@pytest.mark.parametrize(
    "estimator",
    [
        ThreeWayClassifier(relation="near"),
        ThreeWayClassifier(thresholds=0.8),
        ThreeWayClassifier(thresholds=rsdb.Thresholds.from_costs((0, 20), (5, 5), (500, 0))),
        ThreeWayClassifier(class_thresholds={"ugly": THRESHOLDS}),
        ThreeWayClassifier(positive="ugly"),
        ThreeWayClassifier(min_neighbors=-1),
        ThreeWayClassifier(nominal=[1.5]),
        ThreeWayClassifier(scale="log"),
        ReductSelector(measure="size"),
        ReductSelector(loss=2),
        ReductSelector(include=["absent"]),
        ReductSelector(max_attributes="few"),
    ],
)
def test_bad_settings_are_a_value_error_at_fit(loans, estimator):
    with pytest.raises(ValueError) as raised:
        estimator.fit(*loans)
    assert isinstance(raised.value, rsdb.Error)


def test_the_classifier_rejects_at_beta(loans):
    X, y = loans
    fitted = ThreeWayClassifier(thresholds=rsdb.Thresholds(0.6, 0.05), positive="bad").fit(X, y)
    risk = fitted.predict_proba(X)[:, 0]
    assert fitted.decide(X).tolist() == ["bad" if p >= 0.6 else "good" if p <= 0.05 else None for p in risk]
    assert fitted.model_.min_neighbors == 40


def test_categories_and_named_columns_are_nominal(loans):
    X, y = loans
    X = X.assign(id=np.arange(400) % 3, branch=np.arange(400) % 2).astype({"branch": "category"})
    model = ThreeWayClassifier(nominal=["id"]).fit(X, y).model_
    assert model.attributes == list(X)
    assert model.explain(X[:1].assign(id=7, branch=5)).unseen == ["id", "branch"]


def test_a_deferral_label_keeps_its_type():
    X, y = np.array([[0.0], [0.0], [1.0]]), np.array([1, 2, 2])
    fitted = ThreeWayClassifier(rsdb.Equivalence()).fit(X, y)
    assert fitted.set_params(deferred=-1).predict(X).tolist() == [-1, -1, 2]
    assert fitted.set_params(deferred="?").predict(X).tolist() == ["?", "?", 2]
    assert fitted.predict_proba([[0.0], [0.5]]).tolist() == [[0.5, 0.5], [1 / 3, 2 / 3]]


def test_dominance_follows_the_order_of_the_classes():
    relation = rsdb.Dominance(order={"class": ["low", "high"]})
    fitted = ThreeWayClassifier(relation).fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    assert fitted.decide([[0], [5], [8.5]]).tolist() == ["low", None, "high"]
    assert not hasattr(fitted, "predict_proba")


def test_the_selector_keeps_a_frame_as_it_is(db, loans):
    X, y = loans
    db.load("t", X.assign(y=y))
    reduct = db.create_model("t", "y").reduct("entropy", 0.05, ["housing"])
    selector = ReductSelector(measure="entropy", loss=0.05, include=["housing"]).fit(X, y)
    kept = [name for name in X if name in reduct]
    assert (selector.reduct_, selector.get_feature_names_out().tolist()) == (reduct, kept)
    assert len(kept) < X.shape[1] and selector.transform(X).equals(X[kept])


def test_a_pipeline_in_a_grid_search(loans):
    X, y = loans
    pipeline = make_pipeline(ReductSelector(), ThreeWayClassifier())
    grid = {"threewayclassifier__relation": [rsdb.Neighborhood(), rsdb.Equivalence()]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_ == {"threewayclassifier__relation": rsdb.Neighborhood()}
    assert search.best_score_ > (y == "good").mean()
