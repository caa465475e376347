# The three-game match for two, rewarded with the official points
env: Davinci-Match-v0
options: {reward: points}
steps: 6_000_000
opponents: [expert, greedy]
n_epochs: 1
gamma: 1.0
reward_scale: 0.1
checkpoints: 10
eval_games: 1000
