# The paper's method (all windows, DHA, three losses, grid decoding) at a size that a CPU can train.
output_dir: runs/paper-zh-cpu
encoder: google-bert/bert-base-chinese
encoder_options: {attention_probs_dropout_prob: 0.0}
lowercase: true
train: diaasq:zh
valid: diaasq:zh

rank: 32
num_train_epochs: 8
per_device_train_batch_size: 2
learning_rate: 4.0e-4
head_learning_rate: 5.0e-4
warmup_steps: 0.05
weight_decay: 0.01
adam_beta2: 0.98

card:
  language: zh
  data: The Chinese training split of DiaASQ (Li et al., Findings of ACL 2023), 800 Weibo dialogues about phones.
