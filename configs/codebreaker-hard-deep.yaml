# Hard from the board alone, with the deep network
env: CodeBreaker-Hard-v0
options: {shaping: expected, observation: history}
steps: 24_000_000
network: deep
width: 48
batch_size: 512
n_epochs: 1
learning_rate: 4e-3
ent_coef: 0.05
gamma: 0.9
gae_lambda: 0.9
vf_coef: 3
checkpoints: 12
eval_games: 3000
