# The small shipped model, distilled from the default one. Its delta/ is pretrained/small.
extends: small-start.yaml
output_dir: runs/small
start_from: examples/recipes/small-start.yaml
teacher: default

num_train_epochs: 3
head_learning_rate: 1.0e-3

card:
  limits: |
    - It was distilled from dmca's default model. It is faster than that, and less accurate.
    - Its scores above are against model-made labels, on threads from the sites that it learned from. Expect a few points
      less on other sites.
    - Its base encoder is under the Apache 2.0 licence.
