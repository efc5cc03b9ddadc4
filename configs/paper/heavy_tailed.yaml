# Scores without a mean, from readers who differ in their noise level.
name: heavy-tailed
seed: 14
replicates: 1e6
model:
  cases:   {kind: scipy, name: cauchy, scale: 0.4, separation: 2}
  readers: {kind: scipy, name: laplace, scale: 0.2, case_interaction: 0.1, noise_spread: 0.4}
  noise:   {kind: scipy, name: t, df: 3, scale: 0.5}
sweep:
  n_readers: [1, 2, 5]
  n0: [3, 15]
  n1: [3, 15]
  k: [1, 3]
