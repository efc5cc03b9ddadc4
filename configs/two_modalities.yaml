# Two modalities on the same readers and cases. Each adds effects of its own to the shared ones.
name: two modalities
seed: 5
replicates: 1e5
model:
  cases:   {kind: normal, separation: 1.6, variance: 0.3}
  readers: {kind: normal, variance: 0.03, case_interaction: 0.2}
  noise:   {kind: normal, variance: 0.1}
  modalities:
    new:
      cases:   {kind: normal, separation: 0.35, variance: 0.2}
      readers: {kind: normal, variance: 0.01, case_interaction: 0.1}
    standard:
      cases:   {kind: normal, variance: 0.2}
      readers: {kind: normal, variance: 0.01, case_interaction: 0.1}
  thresholds: [-0.5, 0.25, 1, 1.75, 2.5]
analysis: true
sweep:
  n_readers: 5
  n0: [40, 80, 160]
  n1: [40, 80]
