"""Text to words to tokens, with the maps that lead back.

A word is a run of letters, a run of digits, a contraction, a link, an HTML entity, or any other single visible
character (a Chinese character, a punctuation mark, a whole emoji). The encoder reads the words re-spaced by one rule,
so text that is typed and text that is pre-split give the same tokens.
"""

import html
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any, NamedTuple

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
# Someone else's words: a line quoted as in Markdown, or what follows "//@" in a Weibo repost. ">50%" is none.
_QUOTATION = regex.compile(r"(?m)(?:^[ \t]*+(?:>|&gt;)++(?!\d)[ \t]*+[\p{L}\p{N}\"“'‘*\[]|(?<!:)//@).*")
_SHOUTED = regex.compile(r"\p{Lu}{4,}")  # shorter words in capitals are mostly names
_DRAWN_OUT = regex.compile(r"(\p{L})\1{2,}")
_SHAPES = tuple(
    map(regex.compile, (r"\p{Ll}+", r"\p{Lu}\p{Ll}*", r"\p{Lu}+", r"\p{Cased}+", r"\d+", r"\p{L}+", r"(?s).+"))
)
PLACES, SHAPES = 16, len(_SHAPES)


@dataclass
class Words:
    """The N words and T tokens of a dialogue, turn after turn."""

    turn_bounds: np.ndarray  # [turns + 1] the first word of each turn
    turn: np.ndarray  # [N]
    start: np.ndarray  # [N] characters, in the user's own text
    end: np.ndarray  # [N]
    pause: np.ndarray  # [N] 1 for a mark that ends a clause, 2 for one that ends a sentence, else 0
    shape: np.ndarray  # [N] below SHAPES: its letter case, or whether it is a number, a character or a mark
    key: np.ndarray  # [N] a hash of the word apart from its case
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


class _Spelling(NamedTuple):
    """A word as the encoder reads it, and what `Words` says of it."""

    text: str
    space_before: bool  # whether it allows one
    space_after: bool
    pause: int
    shape: int
    key: int


@lru_cache(maxsize=1 << 15)
def _spell(word: str, lowercase: bool, tidy: bool) -> _Spelling:
    is_link = regex.match(_LINK, word)
    text = "url" if is_link else unicodedata.normalize("NFKC", html.unescape(word)).translate(_STRAIGHT).strip()
    text = text or word[0]
    shape = next(index for index, pattern in enumerate(_SHAPES) if pattern.fullmatch(text))
    key = zlib.crc32(text.casefold().encode(errors="surrogatepass"))
    if lowercase or (tidy and _SHOUTED.fullmatch(text)):
        text = text.lower()
    if tidy:
        text = _DRAWN_OUT.sub(r"\1\1", text)
    text = text[:_LONGEST]
    cjk = regex.match(rf"[{_CJK}\u3000-\u303f]", text) is not None
    before = not (cjk or text[0] in ",.;:!?%)]}'-/+" or text.lower() == "n't")
    after = not (cjk or text in tuple("([{-/$@#'"))
    pause = 2 if text in _SENTENCE_ENDS else int(text in _CLAUSE_ENDS)
    return _Spelling(text, before, after, pause, shape, key)


def tokenize_turns(texts: Sequence[str], tokenizer: Any, lowercase: bool, tidy: bool = False) -> Words:
    """Split each turn into words, and tokenize it as one naturally spaced string. The options are the processor's."""
    offsets, spellings, strings, lengths = [], [], [], []
    for text in texts:
        words = split_words(text)
        # A link or a pile of accents has no length limit. Only its beginning is normalised and cached.
        spelled = [_spell(text[start:end][: 4 * _LONGEST], lowercase, tidy) for start, end in words]
        pieces = _spaced(spelled)
        offsets.append(np.fromiter(chain.from_iterable(words), np.int64, 2 * len(words)))
        spellings += spelled
        strings.append("".join(pieces))
        lengths += map(len, pieces)

    counts = [len(each) // 2 for each in offsets]
    turn_bounds, turn = np.array([0, *accumulate(counts)]), np.repeat(np.arange(len(texts)), counts)
    start, end = np.concatenate([np.arange(0), *offsets]).reshape(-1, 2).T.copy()

    # Word and token offsets both count characters of all the turns' strings laid end to end.
    token_ids, token_offsets, token_bounds = _tokenize(strings, tokenizer)
    word_end = np.array(lengths, dtype=np.int64).cumsum()
    word_start = word_end - np.array([len(word.text) for word in spellings], dtype=np.int64)
    # A word that the tokenizer drops borrows a neighbour's token, so that no later word shifts.
    first_token, stop_token = token_bounds[turn], token_bounds[turn + 1]
    token_start = token_offsets[:, 1].searchsorted(word_start, "right").clip(first_token, stop_token - 1)
    token_end = token_offsets[:, 0].searchsorted(word_end, "left").clip(token_start + 1, stop_token)

    place = _places(token_start, token_end)
    own_token = np.full(len(turn), tokenizer.pad_token_id)
    shared, look_up, unknown = place.nonzero()[0], tokenizer.backend_tokenizer.token_to_id, tokenizer.unk_token_id
    own_token[shared] = [look_up(spellings[i].text) or unknown for i in shared.tolist()]

    quoted = np.zeros(len(turn), dtype=bool)
    for text, low, high in zip(texts, turn_bounds, turn_bounds[1:], strict=False):
        for passage in quotations(text):
            first, stop = low + start[low:high].searchsorted(passage)
            quoted[first:stop] = True
    return Words(
        turn_bounds=turn_bounds,
        turn=turn,
        start=start,
        end=end,
        pause=np.array([word.pause for word in spellings], dtype=np.int64),
        shape=np.array([word.shape for word in spellings], dtype=np.int64),
        key=np.array([word.key for word in spellings], dtype=np.int64),
        quoted=quoted,
        token_ids=token_ids,
        token_start=token_start,
        token_end=token_end,
        place=place,
        own_token=own_token,
    )


def _spaced(words: list[_Spelling]) -> list[str]:
    """Each word's text, after a space where it and the word before both allow one."""
    pieces, allowed = [], False
    for word in words:
        pieces.append(" " + word.text if allowed and word.space_before else word.text)
        allowed = word.space_after
    return pieces


def _places(token_start: np.ndarray, token_end: np.ndarray) -> np.ndarray:
    """[N] `Words.place`, from each word's range of tokens."""
    index = np.arange(len(token_start))
    preceding = index - token_end.searchsorted(token_start, "right")
    following = token_start.searchsorted(token_end, "left") - 1 - index
    return 4 * preceding.clip(0, 3) + following.clip(0, 3)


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
