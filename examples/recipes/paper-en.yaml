# The DMCA paper's English set-up, for a GPU. It differs from the Chinese one in its encoder and data.
extends: paper-zh.yaml
output_dir: runs/paper-en
encoder: FacebookAI/roberta-large
train: diaasq:en
valid: diaasq:en
lowercase: false

card:
  language: en
  data: The English training split of DiaASQ (Li et al., Findings of ACL 2023), 800 Weibo dialogues about phones.
