# Of every five readers, two read all the cases, one reads half and two read a quarter.
name: unequal workloads
seed: 52
replicates: 1e5
model:
  cases:   {kind: normal, separation: 1.5, variance: 0.3}
  readers: {kind: normal, variance: 0.03, case_interaction: 0.2}
  modalities:
    A: &own
      cases:   {kind: normal, variance: 0.3}
      readers: {kind: normal, variance: 0.03, case_interaction: 0.2}
    B: *own
design: {workloads: [1, 1, 0.5, 0.25, 0.25]}
analysis: true
sweep:
  n_readers: [3, 5, 10, 15]
  n0: 60
  n1: 60
  modalities.B.cases.separation: [0, 0.4]
