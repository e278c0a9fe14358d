# The small shipped model: the lower six layers of MiniLM, distilled from the default model.
# Its delta/ is pretrained/small.
output_dir: runs/small
encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
encoder_options: {attention_probs_dropout_prob: 0.0, hidden_dropout_prob: 0.0, num_hidden_layers: 6}
teacher: default
train:
  - diaasq:zh
  - diaasq:en
  - examples/data/products_en.jsonl
  - examples/data/products_zh.jsonl
  - examples/data/phones_en.jsonl
  - examples/data/phones_zh.jsonl
valid: [diaasq:zh, diaasq:en]

quad_scorer: true
windows: threads
int8: true
zeta: 0.5
sampled_windows: 0
swap_rate: 0.5
phrase_swap_rate: 0.3

rank: 128
num_train_epochs: 10
averaged_checkpoints: 2
per_device_train_batch_size: 4
learning_rate: 8.0e-4
head_learning_rate: 1.0e-3
warmup_steps: 0.03
weight_decay: 0.01
adam_beta2: 0.98

card:
  license: mit
  language: [zh, en]
  base_model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  data: |
    Mostly Weibo talk about phones: the 800 training dialogues of DiaASQ, in Chinese and in English translation,
    labelled by Li et al. (Findings of ACL 2023). The English training file was a reconstruction of theirs.
    Beside them, model-written and model-labelled threads: 400 about other products, half in each language, and 840
    about phones, 600 of them in Chinese. It was distilled from dmca's default model, which has the same data.
    Its base encoder is under the Apache 2.0 licence.
  limits: |
    - It is faster than dmca's default model, and less accurate.
    - Products other than phones have been tried only on a few model-written threads, which resemble the model-written
      training threads. Its accuracy on real comments about them has not been measured.
