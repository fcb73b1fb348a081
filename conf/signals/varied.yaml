# Frames as a receiver meets them, with nothing known in advance. paper.yaml explains every key.
defaults: [paper, _self_]

samples_per_symbol: [4, 32]
roll_off: [0.2, 0.5]
rectangular_share: 0.25       # share of frames
carrier_offset: 0.1           # cycles a sample
carrier_drift: 0.001          # share of the symbol rate
gain_db: 20                   # dB
ask_depth: [0.5, 1]
