# Measures how exploitable one fixed agent is: --set opponents=AGENT
env: Davinci-v0
steps: 3_000_000
opponents: [expert]
n_epochs: 1
learning_rate: 3e-3
ent_coef: 0.02
gamma: 1.0
checkpoints: 10
eval_games: 2000
