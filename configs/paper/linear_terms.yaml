# A study small enough for its terms to be far from normal.
name: terms of Eq. 82
seed: 24
replicates: 1e6
model:
  cases:   {kind: normal, separation: 1.5, variance: 0.3}
  readers: {kind: normal, variance: 0.06, case_interaction: 0.2}
  noise:   {kind: normal, variance: 0.5}
sweep:
  n_readers: 2
  n0: 4
  n1: 4
