# Frozen ResNet18 features alone, of the cyclic spectra and the higher-order image.
defaults: [fused, _self_]
name: resnet
components: [[24, 192], [24, 64]]
numbers: []
compare: [traditional]
