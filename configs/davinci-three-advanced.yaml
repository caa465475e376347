# Three players with dashes, against expert
env: Davinci-Advanced-v0
options: {players: 3}
steps: 6_000_000
opponents: [expert]
n_epochs: 2  # these steps are the dearest to play, so each is learned from twice
gamma: 1.0
checkpoints: 10
eval_games: 2000
