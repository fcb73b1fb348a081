# The UCAV paper's airspace: one policy for any layout of ground radars.
name: ucav3d
airspace_km: [20, 20, 2.5]  # km east, north and up from the origin; two sizes make a 2D grid
start_km: [1, 1, 1]         # km
target_km: [17, 17, 0]      # km
target_radius_km: 1         # km; a step that ends this near the target arrives
step_km: 0.5                # km; in 2D the grid's spacing
start_heading_deg: 45       # degrees clockwise from north (+y), a multiple of 45
max_steps: null             # steps; null is 1.5 x (width + depth) / step_km, here 120

radars_km: null             # a fixed map, [[x, y], ...] in km; null draws layouts at random, by the next four keys
radar_count: 2              # radars in a layout
radar_spacing: [0.5, 3]     # least and most distance between radars, in reaches; the most binds two radars only
radar_clearance_km: 5.5     # km from the start and the target to any radar
evaluation_layouts: 1000    # layouts that the planner is measured on, and never trained on

reach_km: 4                 # km at which a 0 dBsm aircraft has Pd = pd_limit; null uses the next seven keys
power_w: 30.0e+6            # W, peak
gain_db: 20                 # dB, of the antenna
frequency_hz: 9.0e+9        # Hz
bandwidth_hz: 100.0e+6      # Hz
temperature_k: 290          # K
noise_figure_db: 0          # dB
loss_db: 0                  # dB
false_alarm: 1.0e-6         # probability
rcs_dbsm: [[0, 0], [180, 0]]  # [degrees off the nose, dBsm], linear in dB between rows
pd_limit: 0.1               # probability of detection that a safe flight stays under

reward: listening           # listening, composite, sparse, ucav_printed or stealth_printed
listening_weight: 0.5       # 0 to 0.99; a step costs 1 - listening_weight x eta
shaping: true               # add potential-based shaping on the distance to go
observation: full           # full, pose (position and heading) or position
penalties: [2, 5, 10, 20, 50, 100]  # reward lost from Pd 0.3, 0.5, 0.6, 0.7, 0.8 and 0.9 (stealth paper, Eq. 4)
fatal_pd: null              # probability of detection that ends a flight; null is pd_limit
boundary: end               # a step out of the airspace: end (the flight) or stay (in place)
turns_from: heading         # 2D turns are relative to the current heading, or to that at the start
distance_unit_km: 1         # km in a unit of D in ucav_printed (UCAV paper, Eq. 13)
