# Tabular Q-learning over the aircraft's cell and heading. dqn.yaml explains every key.
defaults: [dqn, _self_]

name: qlearning
