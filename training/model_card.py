"""The model card: what a model was trained on, how, how it scores, and where it falls short."""

from collections.abc import Mapping
from typing import Any

import yaml

from ..configuration_dmca import DMCAConfig

_TEMPLATE = """\
---
{metadata}---

# DMCA model for sentiment quadruples in conversations

Reads a threaded conversation and returns (target, aspect, opinion, sentiment) quadruples, also across turns.
It has {head} over an encoder of type `{encoder}`.

```python
from transformers import pipeline

pipe = pipeline("dialogue-quad-extraction", model="FOLDER_OR_HUB_ID", trust_remote_code=True)
pipe({{"turns": [{{"text": "How is the Pixel's battery?"}}, {{"text": "Really bad", "reply_to": 0}}]}})
```

## Data

{data}

## Recipe

```yaml
{recipe}```

## Scores

{scores}

## Limits

- The three spans of a quad must lie on one reply path, and a span has at most {words} words.
- In a deep thread a turn is read with the root and its nearest ancestors, not with every turn above it.
- Expect lower accuracy on products, languages and styles that the data above lacks.
{limits}"""


def data_section(card: str) -> str:
    """What a card says that its model was trained on."""
    return card.partition("\n## Data\n")[2].partition("\n## ")[0].strip() or "(not stated)"


def write_card(
    config: DMCAConfig,
    data: str,
    recipe: Mapping[str, Any],
    scores: Mapping[str, Mapping[str, Mapping[str, float]]],
    limits: str = "",
    metadata: Mapping[str, Any] | None = None,
) -> str:
    """The card's text. `scores` holds the output of `scoring.score` for each validation set."""
    table = "It was trained without a validation set, so none were measured."
    if scores:
        names = {"micro": "Micro", "iden": "Identification", "inter": "Across turns", "no_aspect": "Without aspect"}
        rows = [["Validation set", *names.values()], ["---"] * (1 + len(names))]
        rows += [[name, *(f"{100 * each[key]['f1']:.1f}" for key in names)] for name, each in scores.items()]
        table = (
            "F1 with exact spans, on validation data. It runs high where that data chose the epoch or threshold.\n\n"
        )
        table += "\n".join(f"| {' | '.join(row)} |" for row in rows)
    tags = ["dmca", "aspect-based-sentiment-analysis", "dialogue-quad-extraction"]
    return _TEMPLATE.format(
        metadata=yaml.safe_dump({"library_name": "transformers", "tags": tags, **(metadata or {})}),
        head="the quad scorer" if config.quad_scorer else "the DMCA paper's grids",
        encoder=getattr(config.encoder_config, "model_type", None),
        data=data.strip(),
        recipe=yaml.safe_dump(dict(recipe), sort_keys=False),
        scores=table,
        words=config.max_span_words,
        limits=limits,
    )
