# The shipped model: one bilingual encoder under the quad scorer. Its delta/ is pretrained/default.
output_dir: runs/default
encoder: FacebookAI/xlm-roberta-base
encoder_options: {attention_probs_dropout_prob: 0.0}
train: [diaasq:zh, diaasq:en, examples/data/products_en.jsonl, examples/data/products_zh.jsonl]
valid: [diaasq:zh, diaasq:en]

quad_scorer: true
windows: threads
zeta: 0.5
sampled_windows: 1
swap_rate: 0.3

rank: 32
num_train_epochs: 5
per_device_train_batch_size: 2
learning_rate: 4.0e-4
head_learning_rate: 1.0e-3
warmup_steps: 0.05
weight_decay: 0.01
adam_beta2: 0.98
metric_for_best_model: average_precision

card:
  license: mit
  language: [zh, en]
  base_model: FacebookAI/xlm-roberta-base
  data: |
    Mostly Weibo talk about phones: the 800 training dialogues of DiaASQ, in Chinese and in English translation,
    labelled by Li et al. (Findings of ACL 2023). The English training file was a reconstruction of theirs.
    Beside them, 400 model-written and model-labelled threads about other products, half in each language.
  limits: |
    - On 16 short model-written forum threads about products other than phones, with overlap matching, F1 is 84 in
      Chinese and 82 in English. Those threads resemble the model-written training threads, so expect less on real ones.
    - Its accuracy on real comments about other products has not been measured.
