# Configuration HH at separation 1.5 of Roe and Metz (1997).
# B's own separation is 0 for the type I error, and 0.4 for the power.
name: Roe–Metz
seed: 51
replicates: 1e5
model:
  cases:   {kind: normal, separation: 1.5, variance: 0.3}
  readers: {kind: normal, variance: 0.03, case_interaction: 0.2}
  modalities:
    A: &own
      cases:   {kind: normal, variance: 0.3}
      readers: {kind: normal, variance: 0.03, case_interaction: 0.2}
    B: *own
analysis: true
sweep:
  n_readers: 5
  n0: 50
  n1: 50
  modalities.B.cases.separation: [0, 0.4]
