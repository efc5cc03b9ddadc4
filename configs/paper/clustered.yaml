# Two correlated images a patient. The paper's expansion fails, and its extension holds.
name: two images a patient
seed: 27
replicates: 1e6
model:
  cases:   {kind: clustered, separation: 1.5, variance: 0.6, per_patient: 2}
  readers: {kind: normal, variance: 0.02, case_interaction: 0.1}
  noise:   {kind: normal, variance: 0.3}
sweep:
  n_readers: [1, 5, 20]
  n0: 30
  n1: 30
  cases.correlation: [0, 0.25, 0.5, 0.75, 1]
