defaults:
  - _self_
  - signals: paper
  - recognizer: fused
  - scenario: ucav3d
  - planner: auto
  - experiment: none
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: none

stage: all              # all (generate, recognize and plan), one of those, classify, reproduce or ablate
seed: 0                 # drives the frames, the recogniser and the planner
eta: curve              # in the reward: curve (measured by this run), constant (its 0 dB value), a number, or a recognition.json
pd_map_heading_deg: null  # degrees clockwise from north, for the report's map of Pd; null is the start heading

input: null             # a recording or folder to classify, or labelled recordings to make a data set from
dataset: null           # a dataset.h5 to use instead of generating one
model: null             # a saved recogniser to use instead of training one
policy: null            # a saved policy to fly instead of training one
layouts: null           # a JSON list of layouts to fly, each a list of radars' [x, y] in km

out: null               # the results folder; null makes a dated one under outputs/
overwrite: false        # whether out may hold anything but a run with the same settings
cache: outputs/cache    # data sets, models and checkpoints; safe to delete
device: auto            # auto (a GPU where there is one), cpu, cuda or cuda:N
workers: null           # processes; null is one for each core
scheduler: null         # tcp://HOST:PORT of a Dask scheduler, to make the data set on its cluster

data:
  train_frames: 80      # frames for each class and SNR
  validation_frames: 20 # frames for each class and SNR
  test_frames: 100      # frames for each class and SNR
  store_iq: false       # whether dataset.h5 holds the raw samples too

read:                   # what a recording cannot tell by itself
  sample_type: null     # of a raw file: cf32, cs16, cs8, cu8...
  variable: null        # of a .mat file, or column of a text file; I+Q names a pair
  sample_rate_hz: null  # Hz

study:                  # the planning studies of stage=reproduce
  seeds: 5              # seeds for each variant in the tests of the stealth paper's claims about learning
  paper_seeds: 3        # seeds for each paper's planner as printed
  episodes: null        # flights in a training as printed; null is the paper's count
  layouts: 200          # layouts in the study of listening

# Hydra writes nothing until the results folder has been checked.
hydra:
  output_subdir: null
  sweep:
    dir: ${oc.env:CYCLOPATH_SWEEP}
    subdir: ${hydra.job.num}
