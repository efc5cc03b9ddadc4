# Eq. 19 for other figures of merit. The experiment swaps in each of them.
name: sensitivity
seed: 26
replicates: 3e5
model:
  cases:   {kind: normal, separation: 1.5, variance: 0.3}
  readers: {kind: normal, variance: 0.06, case_interaction: 0.2}
  noise:   {kind: normal, variance: 0.5}
merit: {kind: sensitivity, threshold: 0.8}
sweep:
  n_readers: [1, 2, 4, 8]
  n0: 15
  n1: 15
  k: [1, 3]
