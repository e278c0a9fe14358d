# XLM-R large under the quad scorer, which diaasq.yaml trains first and then distils. It is too slow to ship.
output_dir: runs/diaasq-teacher
encoder: FacebookAI/xlm-roberta-large
encoder_options: {attention_probs_dropout_prob: 0.0}
train: [diaasq:zh, diaasq:en, examples/data/products_en.jsonl, examples/data/products_zh.jsonl]
valid: [diaasq:zh, diaasq:en]

head: scorer
windows: threads
zeta: 0.5
sampled_windows: 0
swap_rate: 0.3

rank: 32
num_train_epochs: 3
per_device_train_batch_size: 2
learning_rate: 3.0e-4
head_learning_rate: 1.0e-3
warmup_steps: 0.05
weight_decay: 0.01
adam_beta2: 0.98
metric_for_best_model: average_precision
