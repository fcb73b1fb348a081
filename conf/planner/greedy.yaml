# No learning: head for the target, skipping unsafe legs. dqn.yaml explains every key.
defaults: [dqn, _self_]

name: greedy
