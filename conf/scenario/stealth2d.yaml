# The stealth paper's map, with a made-up RCS that depends on aspect. ucav3d.yaml explains every key.
defaults: [ucav3d, _self_]

name: stealth2d
airspace_km: [100, 100]     # km
start_km: [0, 0]            # km
target_km: [100, 100]       # km
target_radius_km: 0         # km
step_km: 2                  # km
radars_km: [[30, 30], [30, 70], [70, 40], [70, 80]]  # km
radar_count: 4              # radars, if radars_km is null
radar_clearance_km: 25      # km, if radars_km is null
reach_km: null              # the paper's Table 2 sets the reach
rcs_dbsm: [[0, -10], [45, -8], [75, 0], [90, 9], [105, 0], [135, -5], [180, -3]]  # [degrees, dBsm]
pd_limit: 0.3               # probability at which the paper's penalties begin
reward: composite           # arrival, detection penalty and distance flown
listening_weight: 0         # the shortest path is the best
