# Two players, learned in every seat, with a learned reading of the opponent's guesses
env: Davinci-v0
options: {observation: reading}
steps: 22_000_000
every_seat: true
width: 64
n_steps: 32
batch_size: 1024
n_epochs: 1
learning_rate: 3e-3
ent_coef: 0.05
final_ent_coef: 0.015
gamma: 1.0
checkpoints: 1  # earlier policies are more random, so harder to exploit, but weaker
eval_games: 2000
