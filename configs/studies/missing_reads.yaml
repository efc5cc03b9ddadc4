# Three estimators of the variance as more reads go missing, in a model of Roe and Metz (1997).
# The modalities are equal, so a rejection is a type I error.
name: missing reads
seed: 53
replicates: 4e4
model:
  cases:   {separation: 1.5, variance: 0.3}
  readers: {variance: 0.03, case_interaction: 0.2}
  modalities:
    A: &own {cases: {variance: 0.3}, readers: {variance: 0.03, case_interaction: 0.2}}
    B: *own
analysis: {methods: [unbiased, imrmc, mle]}
sweep:
  n_readers: [3, 10]
  n_cases: 100
  design.missing: [0, 0.2, 0.4, 0.6]
