# XLM-R large on the same comments, to be a teacher for the others.
extends: comments.yaml
output_dir: runs/large
encoder: FacebookAI/xlm-roberta-large
encoder_options: {attention_probs_dropout_prob: 0.0, hidden_dropout_prob: 0.05}

rank: 32
num_train_epochs: 3
learning_rate: 2.5e-4
head_learning_rate: 1.0e-3
save_steps: 50
