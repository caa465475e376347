# Extreme, in under ten minutes
env: CodeBreaker-Extreme-v0
options: {shaping: expected}
steps: 5_000_000
width: 48
batch_size: 512
n_epochs: 2
learning_rate: 6e-3
ent_coef: 0.2
gamma: 0.9
gae_lambda: 0.9
vf_coef: 3
checkpoints: 10
eval_games: 10_000
