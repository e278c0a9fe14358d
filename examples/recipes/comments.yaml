# What the models for real comments share; the other recipes add an encoder. It needs --comments_dir FOLDER.
train:
  - comments:en
  - comments:zh
  - examples/data/cases_en.jsonl
  - examples/data/cases_zh.jsonl
  - examples/data/products_en.jsonl
  - examples/data/products_zh.jsonl
valid: [comments:en, comments:zh]
match: name

head: linker
windows: tree
tidy: true
int8: true

lexicon: [examples/data/lexicon_en.txt, examples/data/lexicon_zh.txt]
lexicon_rate: 0.2
noise_rate: 0.15
stretch_rate: 0.03

per_device_train_batch_size: 8
warmup_steps: 0.04
weight_decay: 0.01
adam_beta2: 0.98
save_strategy: steps
save_steps: 100

card:
  license: mit
  language: [zh, en]
  data: |
    About 40,000 public comments and reviews on products of many kinds, half in English and half in Chinese, from Reddit,
    Hacker News, YouTube, Weibo, forums and shops. They come from public repositories that mostly state no licence, and are
    not distributed; dmca's documentation lists them. Their labels are model-made. Beside them, short model-written cases
    of wishes, rejected claims, slang and the like, and 400 model-written threads. The weights are under the MIT licence.
  limits: |
    - Its scores above are against model-made labels, on threads from the sites that it learned from. Expect a few points
      less on other sites.
