# The normal model of Roe and Metz, whose coefficients are known in closed form.
name: roe-metz
seed: 1
replicates: 1e6
model:
  cases:   {kind: normal, separation: 1.5, variance: 0.3}
  readers: {kind: normal, variance: 0.06, case_interaction: 0.2}
  noise:   {kind: normal, variance: 0.5}
sweep:
  n_readers: [1, 2, 5, 10]
  n0: [10, 50]
  n1: [10, 50]
  k: [1, 4]
