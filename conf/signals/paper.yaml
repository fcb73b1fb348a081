# Frames as the UCAV paper describes them: one symbol rate, in white noise.
# Each frame draws uniformly from a pair [lowest, highest]; one value in its place fixes it.
classes: all                  # all, or a list such as [BPSK, QPSK, QAM16]
frame_samples: 16384          # complex samples
snr_db: [-14, -12, -10, -8, -6, -4, -2, 0, 2, 4, 6, 8, 10]  # dB; signal over noise power in the sampled band
samples_per_symbol: [16, 16]  # need not be whole
roll_off: [0.35, 0.35]        # of the root-raised-cosine pulse
rectangular_share: 0          # share of frames with rectangular pulses instead
carrier_offset: 0             # cycles a sample, at most, either way
carrier_drift: 0              # share of the symbol rate by which the carrier moves over a frame, at most
gain_db: 0                    # dB, at most, either way
ask_depth: [1, 1]             # 1 is on-off keying; at 0.5 the low level is half of the high one
phase_noise_deg: 0            # degrees; standard deviation of the carrier's random walk over a symbol
iq_gain_db: 0                 # dB of imbalance between I and Q, at most, either way
iq_phase_deg: 0               # degrees off the right angle between I and Q, at most, either way
multipath: 0                  # amplitude of each of two echoes over the direct path's, at most
