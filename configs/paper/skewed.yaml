# Exponential cases and noise, and gamma readers.
name: skewed
seed: 13
replicates: 1e6
model:
  cases:   {kind: scipy, absent: {name: expon}, present: {name: expon, scale: 3}}
  readers: {kind: scipy, name: gamma, a: 2, scale: 0.2, case_interaction: 0.1}
  noise:   {kind: scipy, name: expon, scale: 0.5}
sweep:
  n_readers: [1, 2, 5]
  n0: [3, 20]
  n1: [3, 20]
  k: [1, 3]
