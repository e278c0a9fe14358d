# The DMCA paper's English set-up, for a GPU. What the paper leaves open follows its authors' code.
output_dir: runs/paper-en
encoder: FacebookAI/roberta-large
train: diaasq:en
valid: diaasq:en

aggregation: dha
alpha: 1
eta: 1
zeta: 1

rank: 0
num_train_epochs: 25
per_device_train_batch_size: 1
learning_rate: 1.0e-5
head_learning_rate: 1.0e-5
max_grad_norm: 1.0

card:
  language: en
  data: The English training split of DiaASQ (Li et al., Findings of ACL 2023), 800 Weibo dialogues about phones.
