# A longer chain is a different model, with less bias and less internal noise.
name: ideal observer
seed: 65
replicates: 500
model:
  cases:
    kind: lumpy
    size: 40
    lumps:  {mean: 5, amplitude: 1.2, width: 4.8}
    signal: {amplitude: 0.6, width: 2}
    blur:   {height: 1.5, width: 0.8}
    noise_sd: 1.3
  readers: {kind: ideal}
sweep:
  n_readers: 1
  n0: 10
  n1: 10
  readers.steps: [100, 400, 1600, 6400, 25600]
