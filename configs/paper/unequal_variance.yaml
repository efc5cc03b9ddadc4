# Present cases vary more than absent ones, so α1 and α2 differ.
name: unequal variance
seed: 12
replicates: 1e6
model:
  cases:   {kind: normal, auc: 0.85, variance: [0.15, 0.9]}
  readers: {kind: normal, variance: [0.03, 0.09], case_interaction: [0.1, 0.4]}
  noise:   {kind: normal, variance: [0.25, 0.75]}
sweep:
  n_readers: [1, 3, 9]
  n0: [3, 30]
  n1: [3, 30]
  k: [1, 4]
