# Channelised Hotelling observers on lumpy backgrounds. Readers differ by their training images.
name: channelised observers
seed: 61
replicates: 2e4
model:
  cases:
    kind: lumpy
    size: 40
    lumps:  {mean: 5, amplitude: 1.2, width: 4.8}
    signal: {amplitude: 0.6, width: 2}
    blur:   {height: 1.5, width: 0.8}
    noise_sd: 1.3
  readers: {kind: channelised, channels: laguerre_gauss, count: 6, width: 10}
sweep:
  n_readers: [1, 2, 5, 10]
  n0: 50
  n1: 50
  readers.training: [10, 30, 100]
