# Two players, against expert and greedy
env: Davinci-v0
steps: 6_000_000
opponents: [expert, greedy]
n_epochs: 1
gamma: 1.0
checkpoints: 10
eval_games: 2000
