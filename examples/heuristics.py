"""Choose a heuristic from measures of an instance, here a generated schedule of jobs.

One machine runs the jobs in turn, and the aim is the least total lateness. Which rule orders them
best depends on the instance, so a network learns to predict that without running any of them.
"""

import numpy as np

import speciate as sp

RULES = {  # each gives the keys to sort the jobs by
    "shortest first": lambda length, due: length,
    "earliest due first": lambda length, due: due,
    "a blend of both": lambda length, due: 4 * length + due,
}
random = np.random.default_rng(0)


def instance(jobs=30):
    length = random.uniform(1, random.uniform(10, 100), jobs)
    centre, spread = random.uniform(0.1, 0.7), random.uniform(0.05, 0.5)
    return length, length.sum() * random.uniform(centre - spread, centre + spread, jobs).clip(0)


def lateness(rule, length, due):
    order = np.argsort(rule(length, due))
    return np.maximum(length[order].cumsum() - due[order], 0).sum() / length.sum()


def measures(length, due):
    return [length.std() / length.mean(), *np.quantile(due / length.sum(), [0.1, 0.5, 0.9])]


instances = [instance() for _ in range(3000)]
X = np.array([measures(*one) for one in instances])
late = np.array([[lateness(rule, *one) for rule in RULES.values()] for one in instances])
seen, unseen = slice(2000), slice(2000, None)

# A wrong choice matters as much as the rules differ, so each instance is weighted by that.
model = sp.NeuralClassifier(random_state=0)
model.fit(X[seen], late[seen].argmin(axis=1), sample_weight=np.ptp(late[seen], axis=1))

excess = late[unseen] - late[unseen].min(axis=1, keepdims=True)
always = dict(zip(RULES, excess.mean(axis=0), strict=True))
chosen = excess[np.arange(len(excess)), model.predict(X[unseen])].mean()
print(f"Lateness beyond the best rule's, on {len(excess):,} generated instances held back:")
print(f"  {chosen:.3f}  the network's choice")
for name, mean in always.items():
    print(f"  {mean:.3f}  always {name}")
