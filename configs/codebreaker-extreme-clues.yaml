# Extreme, from the odds of the clues
env: CodeBreaker-Extreme-v0
options: {shaping: expected, observation: clues}
steps: 3_000_000
width: 32
batch_size: 512
n_epochs: 1
learning_rate: 6e-3
ent_coef: 0.05
gamma: 0.9
gae_lambda: 0.9
vf_coef: 3
checkpoints: 6
eval_games: 20_000
