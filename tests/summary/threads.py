"""Invented threads with their quads, for the tests of the summary."""

import random

from dmca.dialogues.dialogue import Annotation, Dialogue, Quad, Span, Turn


def says(target, sentiment="neg", theme="battery", aspect=None, over=(), text="", score=1.0, **notes):
    """A comment with one opinion. `over` names the other side of a comparison, and `notes` are those of a Turn."""
    words = ["wow", target or "", aspect or "", *(rival or "" for rival in over), text]
    return words, sentiment, theme, score, notes


def thread(*comments, name="t"):
    """A dialogue in which each comment from `says` replies to the first."""
    turns, quads = [], []
    for index, (words, sentiment, theme, score, notes) in enumerate(comments):
        spans, start = [], 0
        for word in words:
            spans.append(Span(index, start, start + len(word)) if word else None)
            start += len(word) + 1
        opinion, target, aspect, *rivals, _ = spans
        turns.append(Turn(" ".join(words), reply_to=0 if index else None, **notes))
        quads.append(Quad(target, aspect, opinion, sentiment, score, theme))
        for rival in rivals:
            quads.append(Quad(rival, aspect, opinion, "neg" if sentiment == "pos" else "pos", score, theme))
    return Dialogue(turns, name, Annotation.of(quads))


def complaint(text, target, opinion, theme):
    """A dialogue of one complaint."""
    target_span = target and Span(0, text.index(target), text.index(target) + len(target))
    opinion_span = Span(0, text.index(opinion), text.index(opinion) + len(opinion))
    return Dialogue([Turn(text)], "z", Annotation.of([Quad(target_span, None, opinion_span, "neg", theme=theme)]))


def random_threads(seed, count=60):
    rng = random.Random(seed)
    products = ["Nimbus K2", "nimbus k2", "K2", "Orla 5", "Orla 5 Pro", "Tessel", None]
    threads = []
    for number in range(count):
        comments = []
        for _ in range(rng.randint(1, 6)):
            sentiment = rng.choice(["pos", "neg", "other"])
            comments.append(
                says(
                    rng.choice(products),
                    sentiment,
                    rng.choice(["battery", "price", None]),
                    rng.choice(["lid", "Lid", "cable", None]),
                    over=rng.sample(products, rng.choice([0, 0, 1, 2])) if sentiment != "other" else (),
                    score=round(rng.random(), 4),
                    speaker=rng.choice(["a", "b", None]),
                    time=f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
                    likes=rng.choice([None, 0, rng.randrange(500)]),
                )
            )
        threads.append(thread(*comments, name=str(number)))
    return threads
