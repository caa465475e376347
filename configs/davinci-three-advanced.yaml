# Three players with dashes, against expert
env: Davinci-Advanced-v0
options: {players: 3}
steps: 4_000_000
opponents: [expert]
n_epochs: 1
gamma: 1.0
checkpoints: 10
eval_games: 2000
