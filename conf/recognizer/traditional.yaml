# The traditional classifier: classic cumulants of the recovered symbols.
defaults: [statistics, _self_]
name: traditional
numbers: [cumulants]
compare: []
