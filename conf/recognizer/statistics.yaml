# The statistics of the recovered symbols alone. It needs no pretrained weights.
defaults: [fused, _self_]
name: statistics
views: []
components: [[]]
compare: [traditional]
