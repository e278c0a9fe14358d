"""Dialogues to window batches and index maps, and the model's findings back to quads."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Self

import torch
from transformers import AutoConfig, AutoTokenizer, ProcessorMixin

from ..checkpoints.delta import find_tokenizer
from ..checkpoints.origin import hub_options
from ..checkpoints.remote_code import AUTO_MAP
from ..configuration_dmca import SCALES, DMCAConfig, first_position
from ..dialogues.dialogue import Annotation, Dialogue
from ..dialogues.dialogue_json import parse_dialogue, quads_json
from .batching import pack_tree, pack_windows
from .section_spans import finish_dialogue, nearby_labels, section_labels, section_spans
from .tree_layout import Memory
from .tree_sections import plan_tree
from .windows import Section, Window, WordRange, plan_sections
from .words import tokenize_turns

_TREE_SECTION_TOKENS = 4096


class DMCABatch(dict[str, Any]):
    """The model's keyword arguments, with what `DMCAProcessor.decode` needs beside them."""

    dialogues: list[tuple[Dialogue, int]]  # each with its number of sections

    def to(self, device: Any, **options: Any) -> Self:
        """Move the token ids, as a tokenizer's batch does. The model would move them too."""
        self["input_ids"] = self["input_ids"].to(device, **options)
        return self


class DMCAProcessor(ProcessorMixin):
    """Turns dialogues into model inputs, and predictions into quads.

    Args:
        tokenizer: the encoder's fast tokenizer.
        lowercase: lower-case the words first, for an uncased vocabulary whose tokenizer does not.
        max_turns: the most turns in a window; in a tree, a comment and the ancestors that it sees.
        max_tokens: the most tokens in a window; in a tree, in one comment before it is cut.
        tidy: let the encoder read "AWFUL" as "awful" and "sooooo" as "soo", which it knows better.
    """

    tokenizer: Any
    _default_windows = "all"

    def __init__(
        self, tokenizer: Any, lowercase: bool = False, max_turns: int = 6, max_tokens: int = 512, tidy: bool = False
    ) -> None:
        if max_turns < 2 or max_tokens < 16:
            raise ValueError("a window must hold at least 2 turns and 16 tokens")
        self.lowercase, self.max_turns, self.max_tokens, self.tidy = lowercase, max_turns, max_tokens, tidy
        super().__init__(tokenizer)
        self.auto_map = {"AutoProcessor": AUTO_MAP["AutoProcessor"]}  # so that saving it keeps a folder complete

    @classmethod
    def from_encoder(cls, encoder: str, **options: Any) -> "DMCAProcessor":
        """The processor for a new model over `encoder`, with windows no longer than that encoder reads."""
        config = AutoConfig.from_pretrained(encoder)
        options.setdefault("max_tokens", min(512, config.max_position_embeddings - first_position(config)))
        return cls(AutoTokenizer.from_pretrained(encoder), **options)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """The processor of a stored model. If that reads trees, so does the processor by default."""
        config, _ = DMCAConfig.get_config_dict(pretrained_model_name_or_path, **hub_options(kwargs))
        processor = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        processor.follow(config.get("windows"))
        return processor

    def follow(self, windows: str | None) -> None:
        """Make trees by default for a model whose config has `windows="tree"`, and all windows for any other."""
        self._default_windows = "tree" if windows == "tree" else "all"

    @classmethod
    def _load_tokenizer_from_pretrained(
        cls, sub_processor_type: str, pretrained_model_name_or_path: Any, subfolder: str = "", **kwargs: Any
    ) -> Any:
        """A delta checkpoint keeps its tokenizer in a form of its own."""
        return find_tokenizer(pretrained_model_name_or_path, subfolder, kwargs)

    def sections(self, dialogue: Dialogue, windows: str = "all", size: int = _TREE_SECTION_TOKENS) -> Iterator[Section]:
        """A dialogue in bounded pieces, for one of `SCALES`. A tree's pieces have about `size` tokens."""
        if windows not in SCALES:
            raise ValueError(f"windows must be one of {SCALES}, not {windows!r}")
        words = tokenize_turns([turn.text for turn in dialogue.turns], self.tokenizer, self.lowercase, self.tidy)
        if windows == "tree":
            return plan_tree(dialogue, words, self.max_turns, self.max_tokens, size)
        return plan_sections(dialogue, words, self.max_turns, self.max_tokens)

    def pack(
        self, sections: Sequence[Section], windows: str | Sequence[Sequence[Window]], memory: Memory | None = None
    ) -> DMCABatch:
        """One batch.

        Args:
            windows: the scale that the sections were planned for, or the chosen windows of each.
            memory: for a tree, what the batches before this one keep for it. It starts empty.
        """
        marks = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        if windows == "tree":
            ids, maps = pack_tree(sections, memory, *marks)
        elif isinstance(windows, str):
            ids, maps = pack_windows(sections, [section.windows(windows) for section in sections], *marks)
        else:
            ids, maps = pack_windows(sections, windows, *marks)
        return DMCABatch(input_ids=torch.from_numpy(ids), maps=maps)

    def __call__(self, dialogues: Any, windows: str | None = None, return_tensors: str = "pt") -> DMCABatch:  # pyright: ignore[reportIncompatibleMethodOverride]
        """One batch of a dialogue or a list of them, with `labels` if all are labelled.

        Its size is not bounded; the pipeline reads any amount of text in bounded batches.

        Args:
            windows: one of `SCALES`. By default "tree" for a stored or trained model of trees, and otherwise "all".
            return_tensors: only "pt", since the model is torch's.
        """
        if return_tensors != "pt":
            raise ValueError(f'return_tensors must be "pt", not {return_tensors!r}: only a torch model takes a batch')
        windows = windows or self._default_windows
        parsed = [parse_dialogue(each) for each in (dialogues if isinstance(dialogues, list | tuple) else [dialogues])]
        planned = [(dialogue, list(self.sections(dialogue, windows))) for dialogue in parsed]
        sections = [section for _, each in planned for section in each]
        batch = self.pack(sections, windows)
        batch.dialogues = [(dialogue, len(each)) for dialogue, each in planned]
        if all(dialogue.labels for dialogue in parsed):
            nearby = [labels for d, each in planned if d.labels for labels in nearby_labels(each, d.labels)]
            batch["labels"] = list(map(section_labels, sections, nearby))
        return batch

    def decode(
        self, batch: DMCABatch, predictions: Sequence[Annotation[WordRange]], unnamed: bool = True
    ) -> list[list[dict[str, Any]]]:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The quads of each dialogue of a batch, from what `DMCAForQuadExtraction.predict` found in it.

        Args:
            unnamed: whether to report opinions on products that the thread does not name.
        """
        found = map(section_spans, batch["maps"].sections, predictions)
        return [
            quads_json(dialogue, finish_dialogue(dialogue, islice(found, count), unnamed).quads)
            for dialogue, count in batch.dialogues
        ]
