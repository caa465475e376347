# Three players with dashes, going on from davinci-reading-advanced
env: Davinci-Advanced-v0
options: {observation: reading, players: 3}
steps: 2_000_000
start_from: davinci-reading-advanced
every_seat: true
width: 64
n_steps: 32
n_epochs: 1
learning_rate: 2e-3
ent_coef: 0.03
final_ent_coef: 0.015
gamma: 1.0
pick_by: score  # in a league, since the responder is slow under these rules
opponents: [expert, greedy, trained-v1]
checkpoints: 3
eval_games: 2000
