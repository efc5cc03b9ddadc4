# The whole sampling distribution of a high AUC in a small study.
name: a high AUC
seed: 28
replicates: 1e6
quantiles: [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 0.995, 0.999]
model:
  cases:   {auc: 0.95, variance: 0.6}
  readers: {variance: 0.03, case_interaction: 0.2}
  noise:   {variance: 0.2}
sweep: {n_readers: 4, n_cases: 50}
