# Two players, with half of the games against its own past checkpoints
env: Davinci-v0
steps: 6_000_000
opponents: [expert]
self_play: 0.5
pool_size: 3
n_envs: 2048  # each checkpoint in the pool moves for its games in one call
n_steps: 8
n_epochs: 1
gamma: 1.0
checkpoints: 10
eval_games: 2000
