# A five-point scale, with many ties.
name: five-point ratings
seed: 15
replicates: 1e6
model:
  cases:   {kind: normal, separation: 1.5, variance: 0.3}
  readers: {kind: normal, variance: 0.06, case_interaction: 0.2}
  noise:   {kind: normal, variance: 0.5}
  thresholds: [0, 0.5, 1, 1.5]
sweep:
  n_readers: [1, 3, 9]
  n0: [3, 30]
  n1: [3, 30]
  k: [1, 4]
