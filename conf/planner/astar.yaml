# A* search: exact in 2D, and on merged states in 3D. dqn.yaml explains every key.
defaults: [dqn, _self_]

name: astar
