# Readers mark lesions, with and without a detection aid. The figure of merit is the wAFROC area.
# Each suspicious site is scored as an absent case would be, and each lesion as a present one.
name: free_response
seed: 1
replicates: 20000

model:
  marks:
    sites: 1.0                 # the mean of a Poisson number in each case
    lesions: [0.7, 0.3]        # the chances of one and of two, in a case that has any
    threshold: 0.3             # lower scores go unmarked
    case_variance: 0.1         # shared by all that is in one case
  cases: {separation: 1.5, variance: 0.3}
  readers: {variance: 0.03, case_interaction: 0.2, threshold_variance: 0.05}
  noise: {variance: 0.1}
  modalities:
    aided:
      cases: {separation: 0.3, variance: 0.1}
      readers: {variance: 0.005, case_interaction: 0.2}
    unaided:
      cases: {variance: 0.1}
      readers: {variance: 0.005, case_interaction: 0.2}

analysis: true

sweep:
  n_readers: [5, 10]
  n0: 50
  n1: [25, 50]
