# Four linear observers on the same lumpy images.
name: linear observers
seed: 63
replicates: 1e4
model:
  cases:
    kind: lumpy
    size: 40
    lumps:  {mean: 5, amplitude: 1.2, width: 4.8}
    signal: {amplitude: 0.6, width: 2}
    blur:   {height: 1.5, width: 0.8}
    noise_sd: 1.3
  modalities:
    NPW:       {readers: {kind: npw, perturbation: 0.3}}
    Hotelling: {readers: {kind: hotelling, perturbation: 0.3}}
    Laguerre:  {readers: {kind: channelised, count: 6, width: 10, training: 30}}
    Gabor:     {readers: {kind: channelised, channels: gabor, count: 2, width: 16, training: 30}}
sweep:
  n_readers: [1, 3]
  n0: 10
  n1: 10
