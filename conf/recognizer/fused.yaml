# ResNet18 features and the statistics of the recovered symbols, into one SVM.
name: fused  # the label in results
views: [small_spectra, higher_order]  # images for ResNet18; also plain_spectrum, both_spectra, side_by_side
stages: [1, 2]  # the first and last of ResNet18's four stages whose pooled outputs are used
components: [[2, 2], [48, 48]]  # principal components of each view; validation keeps one candidate
numbers: [statistics]  # features that need no network: statistics, cumulants
finetune_steps: 0  # updates of 64 images on the training split; 0 leaves the network frozen
weights: null  # a local safetensors file of ResNet18, in place of the download
compare: [resnet, traditional]  # other recognisers to score on the same frames
