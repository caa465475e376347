# Medium, from the odds of the clues
env: CodeBreaker-Medium-v0
options: {shaping: expected, observation: clues}
steps: 2_500_000
width: 32
batch_size: 512
n_epochs: 1
learning_rate: 6e-3
ent_coef: 0.2
gamma: 0.95
gae_lambda: 0.9
vf_coef: 3
checkpoints: 150  # each takes a moment, and the last rows to be saved come and go
