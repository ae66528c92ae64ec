"""Any classifier with scikit-learn's interface, as a learner of the grid."""

import ast
import pkgutil
from importlib.util import find_spec
from typing import Any

import numpy as np
lazy from sklearn.base import clone, is_classifier
lazy from sklearn.utils import all_estimators
lazy from sklearn.utils.validation import has_fit_parameter

from tiewise.errors import InputError
from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.arrays import Codes
from tiewise.prediction.cells import Split
from tiewise.prediction.learners.base import Fit

_FORMS = (
    "Give logistic, forest, qda, adaboost, or a scikit-learn classifier such as GaussianNB, "
    "SVC(C=2) or lightgbm.LGBMClassifier."
)


def classifier_of(given: Any) -> Any:
    """A classifier, from itself or from text that names its class and any literal arguments."""
    if find_spec("sklearn") is None:
        raise InputError(f"--classifiers {given} needs scikit-learn, which is missing. {_FORMS}")
    try:
        classifier = clone(_constructed(given) if isinstance(given, str) else given)
        if not is_classifier(classifier):
            raise TypeError("it is not a classifier")
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"--classifiers {given}: {str(error).rstrip('.')}. {_FORMS}") from None
    return classifier


def _constructed(text: str) -> Any:
    name, parenthesis, rest = text.partition("(")
    name = name.strip()
    is_path = "." in name or ":" in name
    kind = pkgutil.resolve_name(name) if is_path else dict(all_estimators()).get(name)
    # Nothing but an estimator's class is called, and its arguments are never evaluated as code.
    if not isinstance(kind, type) or not hasattr(kind, "get_params"):
        raise TypeError("there is no such classifier")
    call = ast.parse(f"_({rest if parenthesis else ')'}", mode="eval").body
    if not isinstance(call, ast.Call) or call.args:
        raise TypeError("write each argument as name=value")
    return kind(**{str(each.arg): ast.literal_eval(each.value) for each in call.keywords})


class ScikitLearner:
    """Fits a copy of the classifier to the ranks of each tie, with the classes weighted equally.

    A classifier that takes no weights gets as many rows of one class as of the other.
    """

    def __init__(self, classifier: Any, split: Split) -> None:
        self._classifier = classifier
        self._train, self._test = _ranks(split, split.train), _ranks(split, split.test)

    def fit(self, counts: Ints, seed: int) -> Fit:
        classifier, rng = clone(self._classifier), np.random.default_rng(seed)
        for name, value in classifier.get_params().items():
            if name.endswith("random_state") and value is None:
                classifier.set_params(**{name: seed})
        classes = [np.repeat(np.arange(len(ties)), ties) for ties in counts]
        half = int(counts.sum()) // 2
        takes_weights = has_fit_parameter(classifier, "sample_weight")
        if not takes_weights:
            classes = [np.resize(rng.permutation(cells), half) for cells in classes]
        sizes = np.array([len(cells) for cells in classes])
        # Some classifiers depend on the order of the rows, which must not give the class away.
        order = rng.permutation(sizes.sum())
        cells, high = np.concatenate(classes)[order], np.repeat([0, 1], sizes)[order]
        weights = {"sample_weight": (half / sizes)[high]} if takes_weights else {}
        try:
            classifier.fit(self._train[cells], high, **weights)
            called = np.asarray(classifier.predict(self._test)) == 1
        except Exception as error:
            raise InputError(f"--classifiers {self._classifier} failed: {error}") from error
        shares = getattr(classifier, "feature_importances_", None)
        return Fit(called, None if shares is None else shares / (shares.sum() or 1))


def _ranks(split: Split, codes: Codes) -> Floats:
    return np.column_stack([ranks[each] for ranks, each in zip(split.levels, codes, strict=True)])
