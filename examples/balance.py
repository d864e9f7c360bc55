"""Control: evolve a network that balances two poles on one cart for over half an hour."""

import speciate as sp

task = sp.PoleBalancing(poles=2)
result = sp.maximize(task, task.space, target=task.target, seed=1)
minutes = task.score(result.best) * 0.02 / 60
print(f"After {result.evaluations} trials, both poles stand for {minutes:.0f} minutes.")
