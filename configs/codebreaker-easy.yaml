# Easy, in under a minute
env: CodeBreaker-Easy-v0
options: {shaping: expected}
steps: 1_000_000
width: 32
batch_size: 512
n_epochs: 1
learning_rate: 6e-3
ent_coef: 0.8  # one position needs a row that cannot be the secret, which takes long to come upon
gamma: 0.9
gae_lambda: 0.9
vf_coef: 3
