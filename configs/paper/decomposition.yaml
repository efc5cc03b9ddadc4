# Var r, Var c, Var rc and Var ε, measured without the expansion.
name: skewed model
seed: 23
replicates: 5e5
model:
  cases:   {kind: scipy, absent: {name: expon}, present: {name: expon, scale: 3}}
  readers: {kind: scipy, name: gamma, a: 2, scale: 0.2, case_interaction: 0.1}
  noise:   {kind: scipy, name: expon, scale: 0.5}
decompose: true
sweep:
  n_readers: [1, 2, 4, 8]
  n0: 6
  n1: 6
