"""What the package is timed against: stock float32 encoders, whose random weights change no timing."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from dmca.processing_dmca.windows import sliding_windows

ENCODERS = {"zh": "google-bert/bert-base-chinese", "en": "FacebookAI/roberta-base"}


def _stock(name: str) -> tuple[Any, Any]:
    encoder = AutoModel.from_config(AutoConfig.from_pretrained(name), add_pooling_layer=False)
    return AutoTokenizer.from_pretrained(name), encoder


class CommentsAlone:
    """The least that a sentence-level tool pays: XLM-R base reads each comment with no context."""

    def __init__(self) -> None:
        self.tokenizer, self.encoder = _stock("FacebookAI/xlm-roberta-base")

    @torch.inference_mode()
    def infer(self, dialogues: list[dict[str, Any]]) -> None:
        """In length-sorted batches of 16. A comment that is too long for the encoder is read in pieces."""
        self.encoder.eval()
        texts = [turn["text"] for dialogue in dialogues for turn in dialogue["turns"]]
        pieces = self.tokenizer(texts, truncation=True, max_length=512, return_overflowing_tokens=True)["input_ids"]
        pieces.sort(key=len)
        for at in range(0, len(pieces), 16):
            self.encoder(**self.tokenizer.pad({"input_ids": pieces[at : at + 16]}, return_tensors="pt"))


class PaddedWindows:
    """The largest cost in the paper's own code: every window of every thread, padded, through a base encoder."""

    def __init__(self, language: str) -> None:
        self.tokenizer, self.encoder = _stock(ENCODERS[language])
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
