"""Tune a support vector machine on handwritten digits. Needs the `sklearn` extra."""

from scipy.stats import loguniform
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from jaxheur.integrations.sklearn import HeuristicSearchCV


def main(candidates=48, images=1000):
    x, y = load_digits(return_X_y=True)
    x, x_test, y, y_test = train_test_split(x, y, train_size=images, random_state=0)
    space = {
        "kernel": ["rbf", "poly", "sigmoid"],
        "C": loguniform(1e-3, 1e4),
        "gamma": loguniform(1e-7, 1),
    }
    search = HeuristicSearchCV(SVC(), space, n_iter=candidates, cv=3, random_state=0).fit(x, y)
    accuracy = search.score(x_test, y_test)
    print(f"Best of {candidates}: {search.best_params_}")
    print(f"Accuracy: {search.best_score_:.3f} cross-validated, {accuracy:.3f} on held-out images")
    return accuracy


if __name__ == "__main__":
    main()
