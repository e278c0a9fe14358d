# The default shipped model. Its delta/ is pretrained/default.
extends: comments.yaml
output_dir: runs/default
encoder: FacebookAI/xlm-roberta-base
encoder_options: {attention_probs_dropout_prob: 0.0, hidden_dropout_prob: 0.05}

rank: 32
num_train_epochs: 3
learning_rate: 6.0e-4
head_learning_rate: 1.5e-3
