# Four methods on the 12 configurations of Roe and Metz (1997), and on a skewed model.
# A label's first letter is the correlation of the data, and its second the variance of the readers.
# B's own separation is 0 for the type I error, and 0.4 for the power.
name: four methods
seed: 51
replicates: 2e4
analysis: {methods: [unbiased, jackknife, delong, bootstrap]}
sweep:
  n_readers: 5
  n0: 50
  n1: 50
  model:
    - label: HH 0.75
      cases:   {separation: 0.75, variance: 0.3}
      readers: {variance: 0.011, case_interaction: 0.2}
      modalities: {A: &HH75 {cases: {variance: 0.3}, readers: {variance: 0.011, case_interaction: 0.2}}, B: *HH75}
    - label: HH 1.5
      cases:   {separation: 1.5, variance: 0.3}
      readers: {variance: 0.03, case_interaction: 0.2}
      modalities: {A: &HH150 {cases: {variance: 0.3}, readers: {variance: 0.03, case_interaction: 0.2}}, B: *HH150}
    - label: HH 2.5
      cases:   {separation: 2.5, variance: 0.3}
      readers: {variance: 0.056, case_interaction: 0.2}
      modalities: {A: &HH250 {cases: {variance: 0.3}, readers: {variance: 0.056, case_interaction: 0.2}}, B: *HH250}
    - label: HL 0.75
      cases:   {separation: 0.75, variance: 0.3}
      readers: {variance: 0.0055, case_interaction: 0.2}
      modalities: {A: &HL75 {cases: {variance: 0.3}, readers: {variance: 0.0055, case_interaction: 0.2}}, B: *HL75}
    - label: HL 1.5
      cases:   {separation: 1.5, variance: 0.3}
      readers: {variance: 0.0055, case_interaction: 0.2}
      modalities: {A: &HL150 {cases: {variance: 0.3}, readers: {variance: 0.0055, case_interaction: 0.2}}, B: *HL150}
    - label: HL 2.5
      cases:   {separation: 2.5, variance: 0.3}
      readers: {variance: 0.0055, case_interaction: 0.2}
      modalities: {A: &HL250 {cases: {variance: 0.3}, readers: {variance: 0.0055, case_interaction: 0.2}}, B: *HL250}
    - label: LH 0.75
      cases:   {separation: 0.75, variance: 0.1}
      readers: {variance: 0.011, case_interaction: 0.2}
      modalities: {A: &LH75 {cases: {variance: 0.1}, readers: {variance: 0.011, case_interaction: 0.6}}, B: *LH75}
    - label: LH 1.5
      cases:   {separation: 1.5, variance: 0.1}
      readers: {variance: 0.03, case_interaction: 0.2}
      modalities: {A: &LH150 {cases: {variance: 0.1}, readers: {variance: 0.03, case_interaction: 0.6}}, B: *LH150}
    - label: LH 2.5
      cases:   {separation: 2.5, variance: 0.1}
      readers: {variance: 0.056, case_interaction: 0.2}
      modalities: {A: &LH250 {cases: {variance: 0.1}, readers: {variance: 0.056, case_interaction: 0.6}}, B: *LH250}
    - label: LL 0.75
      cases:   {separation: 0.75, variance: 0.1}
      readers: {variance: 0.0055, case_interaction: 0.2}
      modalities: {A: &LL75 {cases: {variance: 0.1}, readers: {variance: 0.0055, case_interaction: 0.6}}, B: *LL75}
    - label: LL 1.5
      cases:   {separation: 1.5, variance: 0.1}
      readers: {variance: 0.0055, case_interaction: 0.2}
      modalities: {A: &LL150 {cases: {variance: 0.1}, readers: {variance: 0.0055, case_interaction: 0.6}}, B: *LL150}
    - label: LL 2.5
      cases:   {separation: 2.5, variance: 0.1}
      readers: {variance: 0.0055, case_interaction: 0.2}
      modalities: {A: &LL250 {cases: {variance: 0.1}, readers: {variance: 0.0055, case_interaction: 0.6}}, B: *LL250}
    - label: skewed
      cases:   {kind: scipy, absent: {name: expon, scale: 0.5}, present: {name: expon, scale: 2}}
      readers: {variance: 0.02, case_interaction: 0.05}
      noise:   {kind: scipy, name: gumbel_r, scale: 0.3}
      modalities: {A: &skewed {cases: {variance: 0.1}, readers: {variance: 0.01}}, B: *skewed}
  modalities.B.cases.separation: [0, 0.4]
