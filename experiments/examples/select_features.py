"""Select features with a binary GA: wine's 13 among 13 of noise. Needs the `sklearn` extra."""

import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

import jaxheur as jh

PRICE_OF_A_FEATURE = 0.003


def main(evaluations=600):
    wine = load_wine()
    noise = np.random.default_rng(0).normal(size=wine.data.shape)
    names = np.array([*wine.feature_names, *["noise"] * noise.shape[1]])
    features = np.hstack([scale(wine.data), noise])
    x, x_test, y, y_test = train_test_split(features, wine.target, random_state=0)
    model = KNeighborsClassifier()

    def worth(kept):
        # With no feature kept the fit raises, which counts as a failed evaluation.
        accuracy = cross_val_score(model, x[:, kept], y, cv=3).mean()
        return accuracy - PRICE_OF_A_FEATURE * kept.sum()

    problem = jh.Problem(jh.PythonObjective(worth), jh.Binary(len(names)), maximize=True)
    everything = np.ones(len(names), bool)
    result = jh.solve(problem, jh.GA(), key=0, evaluations=evaluations, x0=everything)
    print(f"Kept after {result.calls} calls: {', '.join(names[result.x])}")
    for label, kept in (("all", everything), ("these", result.x)):
        accuracy = model.fit(x[:, kept], y).score(x_test[:, kept], y_test)
        print(f"Held-out accuracy with {label}: {accuracy:.3f}")
    return result


if __name__ == "__main__":
    main()
