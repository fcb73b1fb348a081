# The stealth paper's map, with the RCS fixed at its peak.
defaults: [stealth2d, _self_]

name: stealth2d_fixed_rcs
rcs_dbsm: [[0, 9], [180, 9]]  # [degrees off the nose, dBsm]
