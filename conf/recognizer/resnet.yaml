# Frozen ResNet18 features alone, of the cyclic spectra and the higher-order image.
defaults: [fused, _self_]
name: resnet
components: [[24, 64], [24, 96]]
numbers: []
compare: [traditional]
