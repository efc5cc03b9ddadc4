# The case term for several splits of 10 and of 40 cases.
name: unequal variance
seed: 25
replicates: 2e5
model:
  cases:   {kind: normal, auc: 0.85, variance: [0.15, 0.9]}
  readers: {kind: normal, variance: [0.03, 0.09], case_interaction: [0.1, 0.4]}
  noise:   {kind: normal, variance: [0.25, 0.75]}
decompose: true
sweep:
  n_readers: 2
  n0: [2, 5, 8, 10, 20, 30]
  n1: [2, 5, 8, 10, 20, 30]
