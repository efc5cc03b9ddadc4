# The six designs of Obuchowski, Gallas and Hillis (2012, Table 3), in a model of Roe and Metz (1997).
# The first four take 720 reads, and the last two 1,440.
# B's own separation is 0 for the type I error, and 0.3 for the power.
name: six designs
seed: 52
replicates: 1e5
model:
  cases:   {separation: 1.5, variance: 0.1}
  readers: {variance: 0.011, case_interaction: 0.2}
  modalities:
    A: {cases: {variance: 0.1}, readers: {variance: 0.011, case_interaction: 0.6}}
    B: {cases: {variance: 0.1}, readers: {variance: 0.011, case_interaction: 0.6}}
analysis: {methods: [unbiased, jackknife, imrmc]}
sweep:
  cells:
    - {label: 2 blocks, n_readers: 6, n_cases: 120, design: {groups: 2}}
    - {label: 3 blocks, n_readers: 9, n_cases: 120, design: {groups: 3}}
    - {label: 4 blocks, n_readers: 12, n_cases: 120, design: {groups: 4}}
    - {label: paired A, n_readers: 6, n_cases: 60}
    - {label: paired B, n_readers: 6, n_cases: 120}
    - {label: unpaired readers, n_readers: 12, n_cases: 120, design: {paired_readers: false}}
  modalities.B.cases.separation: [0, 0.3]
