# A grid wide enough to show every floor, and to identify every coefficient.
name: normal
seed: 11
replicates: 1e6
model:
  cases:   {kind: normal, separation: 1.5, variance: 0.3}
  readers: {kind: normal, variance: 0.06, case_interaction: 0.2}
  noise:   {kind: normal, variance: 0.5}
sweep:
  n_readers: [1, 4, 16]
  n0: [4, 16, 64]
  n1: [4, 16, 64]
  k: [1, 3, 9]
