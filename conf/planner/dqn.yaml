# A deep Q-network with replay and a target network.
name: dqn
seed: ${seed}               # varies the planner alone
look_ahead: true            # estimate each next leg's Pd, and skip the legs that would end the flight in failure

steps: null                 # steps of all environments at once, with one update each; null suits the scenario
episodes: null              # flights after which training stops, in place of steps
pretraining: 0              # length of a first training in empty airspace, as a share of the main one
environments: 64            # flights stepped at once
random_starts: 0.5          # share of training flights that start anywhere in the airspace
epsilon: [0.3, 0.02]        # probability of a random action, first and last
discount: 1                 # per step
failure_margin: 10          # reward; in an update no failure counts for less than the start's value less this; null is off
reward_clip: null           # largest size of a reward in training; null leaves rewards as they are
keep_best: true             # keep the policy that flew the validation layouts best, not the last one
fine_tune: false            # with policy=FILE, go on training from it, and do not just fly it

hidden: [128, 128, 128]     # units in each ReLU layer
dueling: true               # Q is a state's value plus each action's advantage
prior: true                 # the network corrects the values of straight flight; needs scenario.shaping
optimizer: adam             # adam or sgd
learning_rate: [1.0e-3, 1.0e-5]  # first and last
huber: 1                    # error, in reward, past which the loss is linear; null is the squared error
batch: 256                  # transitions in an update
replay: 200000              # transitions kept
warmup: 2000                # transitions gathered before the first update
target_interval: 50         # updates between copies to the target network

table_cell_km: 1            # km; Q-learning's cells in 3D
table_rate: 0.2             # Q-learning's step size
search_cell_km: null        # km; A* merges 3D states within a cell; null is half a step
