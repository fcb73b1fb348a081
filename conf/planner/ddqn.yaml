# Double DQN: one network picks the next action and the other values it. dqn.yaml explains every key.
defaults: [dqn, _self_]

name: ddqn
