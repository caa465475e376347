# Two players with dashes, against expert and greedy
env: Davinci-Advanced-v0
steps: 6_000_000
opponents: [expert, greedy]
n_epochs: 1
gamma: 1.0
checkpoints: 10
eval_games: 2000
