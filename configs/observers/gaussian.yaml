# A known signal in white and in correlated Gaussian noise, where the AUC has a closed form.
name: Gaussian noise
seed: 62
replicates: 1e6
model:
  cases:
    kind: gaussian_images
    size: 40
    signal: {amplitude: 0.6, width: 2}
    noise_sd: 1.3
    correlation_length: 4
sweep:
  n_readers: 1
  n0: 20
  n1: 20
  cases.correlated_sd: [0, 0.5, 1]
  readers.kind: [npw, hotelling]
