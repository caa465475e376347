# Hard, from the odds of the clues
env: CodeBreaker-Hard-v0
options: {shaping: expected, observation: clues}
steps: 5_000_000
width: 32
batch_size: 512
n_epochs: 1
learning_rate: 6e-3
ent_coef: 0.05
gamma: 0.95
gae_lambda: 0.9
vf_coef: 3
eval_games: 14_070  # every secret
