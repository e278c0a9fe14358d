# The benchmark model: one bilingual encoder under the quad scorer, distilled from a larger one that is trained first.
# Its delta/ is pretrained/diaasq.
output_dir: runs/diaasq
encoder: FacebookAI/xlm-roberta-base
encoder_options: {attention_probs_dropout_prob: 0.0}
teacher: examples/recipes/diaasq-teacher.yaml
train:
  - diaasq:zh
  - diaasq:en
  - examples/data/products_en.jsonl
  - examples/data/products_zh.jsonl
  - examples/data/phones_en.jsonl
  - examples/data/phones_zh.jsonl
valid: [diaasq:zh, diaasq:en]

head: scorer
windows: threads
int8: true
zeta: 0.5
sampled_windows: 1

rank: 32
num_train_epochs: 4
averaged_checkpoints: 2
per_device_train_batch_size: 2
learning_rate: 4.0e-4
head_learning_rate: 1.0e-3
warmup_steps: 0.05
weight_decay: 0.01
adam_beta2: 0.98

card:
  license: mit
  language: [zh, en]
  base_model: FacebookAI/xlm-roberta-base
  data: |
    Mostly Weibo talk about phones: the 800 training dialogues of DiaASQ, in Chinese and in English translation,
    labelled by Li et al. (Findings of ACL 2023). The English training file was a reconstruction of theirs.
    Beside them, model-written and model-labelled threads: 400 about other products, half in each language, and 840
    about phones, 600 of them in Chinese. It was distilled from XLM-R large, trained on all but those 840.
  limits: |
    - It is for the DiaASQ benchmark. On real comments about other products it finds about one opinion in six; use dmca's
      default model for those.
