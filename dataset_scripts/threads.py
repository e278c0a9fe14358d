"""From the rows of a conversation to its turns: topics first, then the post, then the comments below them."""

import json
from collections.abc import Sequence
from sqlite3 import Row

from ..dialogues.dialogue import Turn
from .cells import NO_PARENT
from .conversations import Conversation
from .records import Post
from .times import TimeColumn


def thread_turns(conversation: Conversation, times: Sequence[TimeColumn]) -> tuple[list[Turn], int]:
    """The turns of a conversation, and how many of them reply to a comment that is absent.

    Args:
        times: those of each table.
    """
    post, title, rows = _post_apart(conversation.rows)
    numbers = {row["n"] for row in rows}
    roots = [row for row in rows if row["above"] not in numbers]
    topics = list(dict.fromkeys(row["topic"] for row in (post, *roots) if row and row["topic"]))

    turns: list[Turn] = []
    top: int | None = None  # the turn that the roots reply to
    if len(topics) == 1 and post:
        top = _append(turns, Turn(topics.pop(), topic=True))
    inherited = _metadata(post or conversation.post)
    if post:
        top = _append(turns, _turn(post, _with_title(title, post["text"]), top, times, {}))
    elif conversation.post:  # its opinions are counted in its own tree
        top = _append(turns, Turn(_with_title(conversation.post["title"], conversation.post["text"]), topic=True))
    topic_turns = {topic: _append(turns, Turn(topic, reply_to=top, topic=True)) for topic in topics}

    index = {row["n"]: at for at, row in enumerate(rows, len(turns))}
    for row in rows:
        parent = index.get(row["above"], topic_turns.get(row["topic"], top))
        turns.append(_turn(row, row["text"], parent, times, inherited))

    orphans = 0
    for root in roots:
        answers_post = (post or conversation.post) and root["parent"] == root["name"]
        orphans += root["above"] is None and root["parent"].lower() not in NO_PARENT and not answers_post
    return turns, orphans


def _post_apart(rows: list[Row]) -> tuple[Row | None, str, list[Row]]:
    """A conversation's post, its title, and its other rows without those that only repeat the post."""
    posts = [row for row in rows if row["post"] > Post.MAYBE]
    if not posts:
        return None, "", rows
    post = max(posts, key=lambda row: row["post"])
    title = next((row["title"] for row in (post, *posts) if row["title"]), "")
    repeats = {row["n"] for row in posts if row["post"] == Post.TITLE or row["text"] == post["text"]}
    return post, title, [row for row in rows if row["n"] not in repeats]


def _with_title(title: str, text: str) -> str:
    if text.startswith(title):  # as Douyin's descriptions do
        return text
    return f"{title}\n\n{text}" if text else title


def _append(turns: list[Turn], turn: Turn) -> int:
    turns.append(turn)
    return len(turns) - 1


def _metadata(row: Row | None) -> dict[str, str]:
    return json.loads(row["metadata"]) if row and row["metadata"] else {}


def _turn(row: Row, text: str, parent: int | None, times: Sequence[TimeColumn], inherited: dict[str, str]) -> Turn:
    time = times[row["source"]].settle(row["time"])
    return Turn(text, row["author"], parent, row["id"], time, row["likes"], inherited | _metadata(row) or None)
