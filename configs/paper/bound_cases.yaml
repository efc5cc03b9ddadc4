# Each absent case is either below or above all present ones: α1 = 1/4.
name: extreme cases
seed: 21
replicates: 1e6
model:
  cases: {kind: scipy, absent: {name: bernoulli, p: 0.5}, present: {name: uniform}}
sweep:
  n_readers: [1, 16]
  n0: [1, 4]
  n1: 4
