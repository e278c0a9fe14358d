# The lower six layers of MiniLM on the labels alone, which small.yaml trains first and then goes on from.
extends: comments.yaml
output_dir: runs/small-start
encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
encoder_options: {attention_probs_dropout_prob: 0.0, hidden_dropout_prob: 0.0, num_hidden_layers: 6}

rank: 64
num_train_epochs: 6
learning_rate: 7.0e-4
head_learning_rate: 1.5e-3
save_steps: 400
