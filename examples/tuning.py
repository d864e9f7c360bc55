"""Tune a scikit-learn model on the wine data that scikit-learn ships."""

from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import speciate as sp

X, X_test, y, y_test = train_test_split(*load_wine(return_X_y=True), random_state=0)

space = sp.Mixed(
    scaler=sp.Choice([None, StandardScaler()]),
    kernel=sp.Choice(["rbf", "sigmoid"]),
    C=sp.Reals(1, 1e-3, 1e3, log=True),
    gamma=sp.Reals(1, 1e-5, 10, log=True),
)


def model(settings):
    machine = SVC(kernel=settings["kernel"], C=settings["C"][0], gamma=settings["gamma"][0])
    return make_pipeline(settings["scaler"], machine)


def accuracy(settings):
    return cross_val_score(model(settings), X, y, cv=3).mean()


result = sp.maximize(accuracy, space, seed=1, max_evaluations=100)
tuned = model(result.best).fit(X, y).score(X_test, y_test)
untuned = SVC().fit(X, y).score(X_test, y_test)
print(result.best)
print(f"Accuracy on rows held back: {tuned:.2f} tuned, {untuned:.2f} untuned")
