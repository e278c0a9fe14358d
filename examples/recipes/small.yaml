# The small shipped model: the lower six layers of MiniLM. Its delta/ is pretrained/small.
extends: comments.yaml
output_dir: runs/small
encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
encoder_options: {attention_probs_dropout_prob: 0.0, hidden_dropout_prob: 0.0, num_hidden_layers: 6}

rank: 64
num_train_epochs: 6
learning_rate: 7.0e-4
head_learning_rate: 1.5e-3
save_steps: 400

card:
  limits: |
    - It is faster than dmca's default model, and less accurate.
    - Its scores above are against model-made labels, on threads from the sites that it learned from. Expect a few points
      less on other sites.
    - Its base encoder is under the Apache 2.0 licence.
