"""Text to words to tokens, with the maps that lead back.

A word is a run of letters, a run of digits, a contraction, a link, an HTML entity, or any other single visible
character (a Chinese character, a punctuation mark, a whole emoji). The encoder reads the words re-spaced by one rule,
so text that is typed and text that is pre-split give the same tokens.
"""

import html
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import regex

from ..dialogues.dialogue import Span

_LONGEST = 32  # characters of one word that the encoder reads; longer runs of letters or digits are several words
_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTER = rf"[\p{{L}}--[{_CJK}]]"
_TAIL = rf"[[\p{{L}}\p{{M}}]--[{_CJK}\p{{Variation_Selector}}]]{{0,{_LONGEST - 1}}}"
_CONTRACTION = r"(?i:n['’]t|['’](?:s|m|d|re|ve|ll))(?![a-zA-Z])"
_LINK = r"https?://[!-~]+"
_FLAG = r"\p{Regional_Indicator}{1,2}\p{M}*"  # \X matches flags too, but takes quadratic time over a row of them
_ENTITY = r"&(?:amp|gt|lt|quot|apos|nbsp|#\d{1,6}|#x[0-9a-fA-F]{1,5});"
_WORD = regex.compile(
    rf"(?V1){_LINK}|{_ENTITY}|{_CONTRACTION}|{_LETTER}{_TAIL}?(?=(?i:n['’]t)(?![a-zA-Z]))|{_LETTER}{_TAIL}"
    rf"|\d{{1,{_LONGEST}}}\p{{M}}*|{_FLAG}|(?=[^\s\p{{C}}\p{{M}}])\X"
)
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_CLAUSE_ENDS, _SENTENCE_ENDS = frozenset(",;:、"), frozenset([".", "!", "?", "。", "..."])
# Someone else's words: a line quoted as in Markdown, or what follows "//@" in a Weibo repost.
_QUOTATION = regex.compile(r"(?m)(?:^[ \t]*+(?:>|&gt;)++[ \t]*+[\p{L}\p{N}\"“'‘*\[]|(?<!:)//@).*")
PLACES = 16


@dataclass
class Words:
    """The N words and T tokens of a dialogue, turn after turn."""

    turn_bounds: np.ndarray  # [turns + 1] the first word of each turn
    turn: np.ndarray  # [N]
    start: np.ndarray  # [N] characters, in the user's own text
    end: np.ndarray  # [N]
    pause: np.ndarray  # [N] 1 for a mark that ends a clause, 2 for one that ends a sentence, else 0
    quoted: np.ndarray  # [N] whether the word is in a quotation
    token_ids: np.ndarray  # [T]
    token_start: np.ndarray  # [N] never an empty range; neighbours may share a token
    token_end: np.ndarray  # [N]
    place: np.ndarray  # [N] below PLACES: how many words precede and follow in a shared token; 0 if not shared
    own_token: np.ndarray  # [N] for a word in a shared token, the id that it has when alone

    def covering(self, span: Span) -> tuple[int, int] | None:
        """The first and last word that `span` touches, or None if it touches none."""
        low, high = self.turn_bounds[span.turn : span.turn + 2]
        first = low + self.end[low:high].searchsorted(span.start, "right")
        last = low + self.start[low:high].searchsorted(span.end, "left") - 1
        return (int(first), int(last)) if first <= last else None

    def span(self, first: int, last: int) -> Span:
        return Span(int(self.turn[first]), int(self.start[first]), int(self.end[last]))


def quotations(text: str) -> list[tuple[int, int]]:
    """The start and end of each passage that a comment quotes from another."""
    return [match.span() for match in _QUOTATION.finditer(text)]


def split_words(text: str) -> list[tuple[int, int]]:
    """The start and end of each word.

    Example:
        >>> [text[a:b] for text in ["小米14Pro isn't bad"] for a, b in split_words(text)]
        ['小', '米', '14', 'Pro', 'is', "n't", 'bad']
    """
    return [match.span() for match in _WORD.finditer(text)]


@lru_cache(maxsize=1 << 14)
def _spell(word: str, lowercase: bool) -> tuple[str, bool, bool, int]:
    """A word as the encoder reads it, whether it allows a space before and after it, and its pause."""
    text = (
        "url"
        if regex.match(_LINK, word)
        else unicodedata.normalize("NFKC", html.unescape(word)).translate(_STRAIGHT).strip()
    )
    text = (text.lower() if lowercase else text)[:_LONGEST] or word[0]
    cjk = regex.match(rf"[{_CJK}\u3000-\u303f]", text) is not None
    before = not (cjk or text[0] in ",.;:!?%)]}'-/+" or text.lower() == "n't")
    after = not (cjk or text in tuple("([{-/$@#'"))
    return text, before, after, 2 if text in _SENTENCE_ENDS else int(text in _CLAUSE_ENDS)


def tokenize_turns(texts: Sequence[str], tokenizer: Any, lowercase: bool) -> Words:
    """Split each turn into words, and tokenize it as one naturally spaced string."""
    offsets = [split_words(text) for text in texts]
    strings, spelled, ends, pauses, position = [], [], [], [], 0
    for text, words in zip(texts, offsets, strict=True):
        pieces, spaced = [], False
        for start, end in words:
            # A link or a pile of accents has no length limit. Only its beginning is normalised and cached.
            word, before, after, pause = _spell(text[start : min(end, start + 4 * _LONGEST)], lowercase)
            pieces.append(" " + word if spaced and before else word)
            spaced = after
            position += len(pieces[-1])
            spelled.append(word)
            ends.append(position)
            pauses.append(pause)
        strings.append("".join(pieces))

    # Word and token offsets both count characters of all the turns' strings laid end to end.
    token_ids, token_offsets, token_bounds = _tokenize(strings, tokenizer)
    counts = [len(words) for words in offsets]
    turn = np.repeat(np.arange(len(texts)), counts)
    word_end = np.array(ends, dtype=np.int64)
    word_start = word_end - np.array([len(word) for word in spelled], dtype=np.int64)
    # A word that the tokenizer drops borrows a neighbour's token, so that no later word shifts.
    token_start = (
        token_offsets[:, 1].searchsorted(word_start, "right").clip(token_bounds[turn], token_bounds[turn + 1] - 1)
    )
    token_end = token_offsets[:, 0].searchsorted(word_end, "left").clip(token_start + 1, token_bounds[turn + 1])

    index = np.arange(len(turn))
    preceding = index - token_end.searchsorted(token_start, "right")
    following = token_start.searchsorted(token_end, "left") - 1 - index
    place = 4 * preceding.clip(0, 3) + following.clip(0, 3)
    own_token = np.full(len(turn), tokenizer.pad_token_id)
    shared, look_up, unknown = place.nonzero()[0], tokenizer.backend_tokenizer.token_to_id, tokenizer.unk_token_id
    own_token[shared] = [look_up(spelled[i]) or unknown for i in shared.tolist()]

    start, end = np.array([word for words in offsets for word in words], dtype=np.int64).reshape(-1, 2).T.copy()
    bounds = np.array([0, *accumulate(counts)])
    pause = np.array(pauses, dtype=np.int64)
    quoted = np.zeros(len(turn), dtype=bool)
    for text, low, high in zip(texts, bounds, bounds[1:], strict=False):
        for passage in quotations(text):
            quoted[slice(*low + start[low:high].searchsorted(passage))] = True
    return Words(bounds, turn, start, end, pause, quoted, token_ids, token_start, token_end, place, own_token)


def _tokenize(strings: list[str], tokenizer: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Token ids [T], their offsets in the joined strings [T, 2], and each string's first token [len(strings) + 1]."""
    ids, offsets, bounds, shift = [np.empty(0, np.int64)], [np.empty((0, 2), np.int64)], [0], 0
    for at in range(0, len(strings), 256):  # the tokenizer's own records are large, so few are kept at a time
        chunk = strings[at : at + 256]
        encodings = tokenizer(chunk, add_special_tokens=False, split_special_tokens=True, verbose=False).encodings
        for string, encoding in zip(chunk, encodings, strict=True):
            if string:
                ids.append(np.array(encoding.ids or [tokenizer.unk_token_id]))
                offsets.append(np.array(encoding.offsets or [(0, len(string))]) + shift)
            bounds.append(bounds[-1] + (len(ids[-1]) if string else 0))
            shift += len(string)
    return np.concatenate(ids), np.concatenate(offsets), np.array(bounds)
