# The plain and conjugate cyclic spectra alone, through every stage of ResNet18.
defaults: [paper, _self_]
name: spectra
views: [both_spectra]
stages: [1, 4]
