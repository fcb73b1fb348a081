# dqn in a 3D scenario, and ddqn in a 2D one. dqn.yaml explains every key.
defaults: [dqn, _self_]

name: auto
