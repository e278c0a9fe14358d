# The default model, adapted to your own labelled dialogues: add --train FILE and, if you have one, --valid FILE.
output_dir: runs/fine-tune
model: default
match: name

rank: 16
num_train_epochs: 4
per_device_train_batch_size: 2
learning_rate: 2.0e-4
head_learning_rate: 2.0e-4
warmup_steps: 0.1
adam_beta2: 0.98
