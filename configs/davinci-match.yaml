# The three-game match for two, rewarded with the official points
env: Davinci-Match-v0
options: {reward: points}
steps: 4_000_000
opponents: [expert, greedy]
n_epochs: 1
gamma: 0.97
vf_coef: 0.02  # returns in points are tens of times those in wins
checkpoints: 10
eval_games: 1000
