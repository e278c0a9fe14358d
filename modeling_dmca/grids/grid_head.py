"""The paper's head: entity, pair and polarity grids over the words of each window (Eqs. 3 to 14)."""

import torch
from torch import Tensor, nn

from ...configuration_dmca import GRIDS_NEED_WINDOWS, DMCAConfig
from ...dialogues.dialogue import Annotation, InputError
from ...processing_dmca.batching import IndexMaps
from ...processing_dmca.tree_layout import TreeLayout
from ...processing_dmca.windows import Section, Window, WordRange, sliding_windows
from ..encoder.layers import NoneBias, rotate
from ..head import Head, Labels, Losses
from .aggregation import aggregate_dialogue, aggregate_thread, stage_loss
from .grid_tags import CLASSES, GRIDS, decode_grids, tag_grids


class GridHead(Head[list[Tensor]]):
    """Scores every pair of words in each window, and adds the windows up to threads, and those to a section."""

    config_keys = ("aggregation", "alpha", "eta", "zeta", "dialogue_weight", "class_weights", "grid_size")

    def __init__(self, config: DMCAConfig, hidden_size: int) -> None:
        super().__init__(config, hidden_size)
        self.projection = nn.Linear(hidden_size, 2 * len(GRIDS) * CLASSES * config.grid_size)
        self.bias = NoneBias([6.0] + [0.0] * (CLASSES - 1), rows=len(GRIDS))

    def window_logits(self, slots: Tensor, sizes: list[int]) -> list[Tensor]:
        """Eqs. 3 and 4, with a query and a key for each class: slot states [S, H] to [n, n, G, K] for each window."""
        width = self.config.grid_size
        positions = torch.cat([torch.arange(size) for size in sizes]).to(slots.device)
        projected = self.projection(slots.to(self.projection.weight.dtype)).float()
        projected = rotate(projected.unflatten(1, (-1, width)), positions)  # [S, 2 G K, width]
        logits = []
        with torch.autocast(slots.device.type, enabled=False):
            for window in projected.split(sizes):
                queries, keys = window.transpose(0, 1).chunk(2)
                scores = (queries @ keys.mT).permute(1, 2, 0).unflatten(2, (len(GRIDS), CLASSES))
                logits.append(scores * width**-0.5 + self.bias.weight)
        return logits

    def forward(
        self, slots: Tensor, maps: IndexMaps, labels: Labels | None, vocabulary: nn.Module
    ) -> tuple[list[Tensor], Losses]:
        """Each section's logits [N, N, G, K] and, given labels, the loss of each stage, from slot states [S, H]."""
        if isinstance(maps.layout, TreeLayout):
            raise InputError(GRIDS_NEED_WINDOWS)
        by_section: list[dict[Window, Tensor]] = [{} for _ in maps.sections]
        for (index, window), logits in zip(maps.windows, self.window_logits(slots, maps.window_slots), strict=True):
            by_section[index][window] = logits
        dialogues, section_losses = [], []
        for index, section in enumerate(maps.sections):
            dialogue, losses = self.aggregate(section, by_section[index], None if labels is None else labels[index])
            dialogues.append(dialogue)
            section_losses.append(losses)
        stages = section_losses[0]
        return dialogues, {stage: torch.stack([each[stage] for each in section_losses]).mean() for stage in stages}

    def aggregate(
        self, section: Section, logits: dict[Window, Tensor], labels: Annotation[WordRange] | None
    ) -> tuple[Tensor, Losses]:
        """One section's logits [N, N, G, K] and its losses, from the `logits` [n, n, G, K] of each of its windows."""
        device, size = self.bias.weight.device, len(section.words)
        weights = torch.tensor(self.config.class_weights, device=device)
        words = {window: torch.as_tensor(section.words_of(window), device=device) for window in logits}
        tags, window_tags = None, {}
        if labels is not None:
            tags = tag_grids(labels, size).to(device)
            window_tags = {window: tags[index][:, index] for window, index in words.items()}

        threads = [self._thread_logits(thread, logits, window_tags, weights) for thread in section.threads]
        dialogue = aggregate_dialogue(threads, [words[thread] for thread in section.threads], size)
        if tags is None:
            return dialogue, {}
        return dialogue, {
            "window": stage_loss(list(logits.values()), list(window_tags.values()), weights),
            "thread": stage_loss(threads, [window_tags[thread] for thread in section.threads], weights),
            "dialogue": stage_loss([dialogue], [tags], weights),
        }

    def _thread_logits(
        self, thread: Window, logits: dict[Window, Tensor], tags: dict[Window, Tensor], class_weights: Tensor
    ) -> Tensor:
        """[n, n, G, K] by the config's aggregation. `tags` has each window's [n, n, G], and is empty without labels."""
        has_every_window = all(window in logits for window in sliding_windows(thread))
        if self.config.aggregation == "concat" or not has_every_window:
            return logits[thread]
        is_guided = self.config.aggregation == "dha" and self.training and bool(tags)
        return aggregate_thread(thread, logits, tags if is_guided else None, self.config.alpha, class_weights)

    def decode(self, logits: list[Tensor], maps: IndexMaps, threshold: float) -> list[Annotation[WordRange]]:
        return [
            decode_grids(grid.cpu(), torch.as_tensor(section.runs), self.config.max_span_words, threshold)
            for grid, section in zip(logits, maps.sections, strict=True)
        ]
