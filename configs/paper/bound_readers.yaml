# Each reader is almost always right, or almost always wrong: α4 is near 1/4.
name: extreme readers
seed: 22
replicates: 1e6
model:
  cases:   {kind: normal, separation: 0, variance: 1}
  readers: {kind: normal, variance: 1e4}
sweep:
  n_readers: [1, 4]
  n0: [4, 16]
  n1: 16
