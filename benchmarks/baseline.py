"""The largest cost in the paper's own code: every window of every thread, padded, through a stock fp32 encoder."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from dmca.processing_dmca.windows import sliding_windows

ENCODERS = {"zh": "google-bert/bert-base-chinese", "en": "FacebookAI/roberta-base"}


class Baseline:
    """A base-size encoder for one language. Its weights are random, which changes no timing."""

    def __init__(self, language: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(ENCODERS[language])
        self.encoder = AutoModel.from_config(AutoConfig.from_pretrained(ENCODERS[language]), add_pooling_layer=False)
        self.optimizer = torch.optim.AdamW(self.encoder.parameters(), lr=1e-5)

    def encode(self, dialogue: dict[str, Any]) -> torch.Tensor:
        turns, windows = dialogue["turns"], []
        for leaf in set(range(len(turns))) - {turn["reply_to"] for turn in turns}:
            thread = (leaf,)
            while (parent := turns[thread[0]]["reply_to"]) is not None:
                thread = (parent, *thread)
            windows += [" ".join(turns[turn]["text"] for turn in window) for window in sliding_windows(thread)]
        return self.encoder(**self.tokenizer(windows, padding=True, return_tensors="pt")).last_hidden_state

    @torch.inference_mode()
    def infer(self, dialogues: list[dict[str, Any]]) -> None:
        self.encoder.eval()
        for dialogue in dialogues:
            self.encode(dialogue)

    def train(self, dialogues: list[dict[str, Any]]) -> None:
        self.encoder.train()
        for dialogue in dialogues:
            self.encode(dialogue).square().mean().backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
