# The MCMC ideal observer. K reruns the chain; a short one keeps this quick.
name: ideal observer
seed: 64
replicates: 1e4
model:
  cases:
    kind: lumpy
    size: 40
    lumps:  {mean: 5, amplitude: 1.2, width: 4.8}
    signal: {amplitude: 0.6, width: 2}
    blur:   {height: 1.5, width: 0.8}
    noise_sd: 1.3
  readers: {kind: ideal, steps: 200}
sweep:
  n_readers: [1, 2]
  n0: 5
  n1: 5
  k: [1, 2]
