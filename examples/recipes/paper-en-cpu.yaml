# The paper's method (all windows, DHA, three losses, grid decoding) over its English encoder, low-rank, for a CPU.
extends: paper-zh-cpu.yaml
output_dir: runs/paper-en-cpu
encoder: FacebookAI/roberta-large
train: diaasq:en
valid: diaasq:en
lowercase: false

num_train_epochs: 6
learning_rate: 3.0e-4

card:
  language: en
  data: The English training split of DiaASQ (Li et al., Findings of ACL 2023), 800 Weibo dialogues about phones.
