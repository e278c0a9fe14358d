"""Which column of a table, or key of a JSON object, holds which part of a comment."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from ..dialogues.dialogue import InputError

# The first name that a file has is used.
NAMES = {
    "conversation_id": "conversation_id conversation link_id story_id note_id video_id aweme_id thread_id "
    "submission_id post_id root",
    "id": "comment_id id cid 评论id",
    "parent_id": "parent_comment_id parent_id parent reply_to reply_to_id in_reply_to in_reply_to_id 父评论id",
    "author": "author speaker user username author_name user_id creator_hash nickname by reviewer "
    "reviewer_name 用户昵称 用户名 昵称 作者",
    "text": "text comment_text comment_body comment body content message review_text review 评论内容 评论 内容",
    "topic": "product product_name product_title 商品名称 产品名称 商品 产品",
}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column's name without case, spacing or joining marks: "Parent ID" and "parentId" are both `parentid`."""
    return re.sub(r"[\s_\-\ufeff]", "", name).casefold()


class Columns:
    """The usual names, overruled by the user's `{role: name}`. An empty name means that no column has that role."""

    def __init__(self, chosen: Mapping[str, str] | None = None) -> None:
        roles = {plain(role): role for role in NAMES}
        self.chosen: dict[str, str] = {}
        for role, name in (chosen or {}).items():
            if plain(role) not in roles:
                raise InputError(f"a column cannot be read as {role!r}; use {', '.join(NAMES)}")
            self.chosen[roles[plain(role)]] = name
        taken = {plain(name) for name in self.chosen.values()}
        self._names = {role: [n for n in map(plain, names.split()) if n not in taken] for role, names in NAMES.items()}
        self._names |= {role: [plain(name)] if plain(name) else [] for role, name in self.chosen.items()}

    def find(self, names: Iterable[str]) -> dict[str, str]:
        """`{role: plain name}` for the roles that these names fill. A Reddit post's text is its `selftext`."""
        present = set(map(plain, names))
        found = {role: name for role, known in self._names.items() for name in reversed(known) if name in present}
        if "selftext" in present:
            found.setdefault("text", "selftext")
        return found

    def require_chosen(self, names: Iterable[str]) -> None:
        """Refuse a file that lacks a column which the user named."""
        names = list(names)
        present = {"", *map(plain, names)}
        for role, name in self.chosen.items():
            if plain(name) not in present:
                raise InputError(f"there is no column {name!r} to read as {role}; found {_listed(names)}")

    def no_text(self, names: Iterable[Any]) -> str:
        """Says that none of these names is that of the text."""
        wanted = self.chosen.get("text", "text")
        return (
            f"no {wanted!r} column among {_listed(names)}; name the one with the comments: --column text=NAME "
            '(a file without a header needs a first line such as "text")'
        )


def _listed(names: Iterable[Any], most: int = 20) -> str:
    shown = [str(name)[:40] for name in names if name not in (None, "")]
    return str(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")
