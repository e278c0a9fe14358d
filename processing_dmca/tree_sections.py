"""Reply tree to sections for the tree layout, in which a comment is read once and sees only its ancestors.

A part sees the root and the nearest ancestors, `max_turns - 1` turns in all. How a turn is cut depends on that turn
alone, so nothing that is not on a comment's path can change how it is read.
"""

from collections import defaultdict
from collections.abc import Iterator

from ..dialogues.dialogue import Dialogue
from .windows import Part, Section, cut_into_parts, speaker_numbers
from .words import Words

SHOWN_PARTS = 8  # a reply sees this many parts of a turn above it: the last, and the others from the beginning


def plan_tree(dialogue: Dialogue, words: Words, max_turns: int, max_tokens: int, size: int) -> Iterator[Section]:
    """Cover every word of a dialogue with sections of about `size` tokens, not counting the ancestors above them.

    Each part has one thread, in which it alone is judged: the parts that it sees, and then itself.
    """
    parts = cut_into_parts(dialogue, words, longest=max_tokens - 2, order=_small_replies_first(dialogue))
    threads = _threads(dialogue, parts, max_turns)
    last_reader = {seen: thread[-1] for thread in threads for seen in thread}

    first, room = 0, size
    for index, part in enumerate(parts):
        room -= part.size
        if room > 0 and index + 1 < len(parts):
            continue
        own = threads[first : index + 1]
        members = sorted({seen for thread in own for seen in thread})
        local = {member: at for at, member in enumerate(members)}
        chosen = [parts[member] for member in members]
        yield Section(
            words,
            chosen,
            speaker_numbers(dialogue, chosen),
            [tuple(local[seen] for seen in thread) for thread in own],
            [[0.0] * (len(thread) - 1) + [1.0] for thread in own],
            is_tree=True,
            read_later={local[member] for member in members if last_reader[member] > index},
        )
        # The head reads a section's ancestors again, so under a long post a section is as long as they are.
        first, room = index + 1, max(size, sum(parts[seen].size for seen in own[-1]))


def _small_replies_first(dialogue: Dialogue) -> list[int]:
    """Turns depth first, with the largest reply last. Few ancestors then wait for their replies at any time."""
    sizes = [1] * len(dialogue.turns)
    for turn in reversed(dialogue.reading_order()):
        parent = dialogue.turns[turn].reply_to
        if parent is not None:
            sizes[parent] += sizes[turn]
    return dialogue.reading_order(key=sizes.__getitem__)


def _threads(dialogue: Dialogue, parts: list[Part], max_turns: int) -> list[tuple[int, ...]]:
    """For each part, the parts that it sees, and then itself."""
    by_turn: defaultdict[int, list[int]] = defaultdict(list)
    above: dict[int, list[int]] = {}  # for each turn, the turns that it sees
    threads = []
    for index, part in enumerate(parts):
        if part.turn not in above:
            parent = None if part.parent is None else parts[part.parent].turn
            path = [] if parent is None else [*above[parent], parent]
            above[part.turn] = _within_reach(dialogue, path, max_turns)
        seen = [each for turn in above[part.turn] for each in _ends(by_turn[turn], SHOWN_PARTS)]
        threads.append((*seen, *_ends(by_turn[part.turn], 2), index))
        by_turn[part.turn].append(index)
    return threads


def _within_reach(dialogue: Dialogue, path: list[int], max_turns: int) -> list[int]:
    """Of the turns above a comment, the root and the nearest. A topic above the root is seen as well."""
    fixed = 2 if len(path) > 1 and dialogue.turns[path[0]].topic else 1
    surplus = max(0, len(path) - fixed - (max_turns - 2))
    return path[:fixed] + path[fixed + surplus :]


def _ends(parts: list[int], count: int) -> list[int]:
    """At most `count` of a turn's parts: its last, and the others from its beginning."""
    return parts if len(parts) <= count else [*parts[: count - 1], parts[-1]]
