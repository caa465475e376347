# Medium from the board alone: the network does the deduction
env: CodeBreaker-Medium-v0
options: {shaping: expected, observation: history}
steps: 3_000_000
width: 32
batch_size: 512
n_epochs: 1
learning_rate: 6e-3
ent_coef: 0.05
gamma: 0.9
gae_lambda: 0.9
vf_coef: 3
