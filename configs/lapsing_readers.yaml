# A component of your own, named relative to this file. Predictions come from pilot studies.
name: lapsing readers
seed: 2
replicates: 2e5
model:
  cases:   {kind: normal, separation: 1.8, variance: 0.4}
  readers: {kind: "lapsing_readers.py:LapsingReaders", skill_sd: 0.3, lapse_rate: 0.1}
  noise:   {kind: normal, variance: 0.4}
sweep:
  n_readers: [1, 5]
  n0: [10, 50]
  n1: [10, 50]
  k: [1, 4]
