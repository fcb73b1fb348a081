# A deep Q-network with replay and a target network.
name: dqn
seed: ${seed}               # varies the planner alone
look_ahead: true            # estimate each next leg's Pd, and skip the legs that would end the flight in failure

steps: null                 # steps of all environments at once, with one update each; null suits the scenario
episodes: null              # flights after which training stops, in place of steps
pretraining: 0              # length of a first training in empty airspace, as a share of the main one
environments: 128           # flights stepped at once
random_starts: 0.5          # share of training flights that start anywhere in the airspace
epsilon: [0.5, 0.2]         # probability of a random action, first and from half-way on
discount: 0.99              # per step
failure_margin: 10          # reward; in an update no failure counts for less than the start's value less this; null is off
reward_scale: 1             # multiplies each reward in training, before clipping
reward_clip: null           # largest size of a reward in training; null leaves rewards as they are
keep_best: true             # keep the policy that flew the validation layouts best, not the last one
fine_tune: false            # with policy=FILE, go on training from it, and do not just fly it

hidden: [64, 64, 64]        # units in each ReLU layer
dueling: true               # Q is a state's value plus each action's advantage
prior: true                 # the network corrects the values of straight flight; needs scenario.shaping
optimizer: soap             # soap (Adam in the gradient's eigenbasis), adam or sgd
learning_rate: [1.0e-3, 1.0e-5]  # first and last
huber: 0.2                  # error, in reward, past which the loss is linear; null is the squared error
batch: 256                  # transitions in an update
replay: 200000              # transitions kept
warmup: 2000                # transitions gathered before the first update
target_interval: 50         # updates between copies to the target network

table_cell_km: 1            # km; Q-learning's cells in 3D
table_rate: 0.2             # Q-learning's step size
search_cell_km: null        # km; A* merges 3D states within a cell; null is half a step
