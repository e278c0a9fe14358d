"""Which column of a table, or field of a JSON object, holds which part of a comment, going by their names."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Any

from ..dialogues.dialogue import InputError
from .sites import NO_SITE, SITES, Site

# The first name that an object has is used. A nested field goes by its path: `author.name` is `author_name`.
NAMES = {
    "text": "comment_text comment_body comment_content comment_message text comment body content message "
    "review_text review 评论内容 评论 内容 full_text review_body review_content content_message content_raw "
    "content_rendered body_text message_text text_raw attributes_text attributes_body tweet tweet_text reply "
    "reply_text reply_content 评价内容 评论正文 评论文本 评价 正文 回复内容 評論內容 評論 內容 留言內容 留言",
    "conversation_id": "conversation_id conversation link_id story_id note_id video_id aweme_id thread_id "
    "submission_id post_id root weibo_id content_id article_id 视频id 笔记id 微博id 帖子id 文章id",
    "id": "comment_id id cid 评论id id_oid review_id tweet_id message_id 评论标识号 评论编号 評論id",
    "parent_id": "parent_comment_id parent_id parent reply_to reply_to_id in_reply_to in_reply_to_id 父评论id "
    "in_reply_to_status_id reply_to_comment_id reply_comment_id 上级评论id 上级评论 父级评论id",
    "author": "author speaker user username author_name author_username user_username user_screen_name "
    "author_screen_name user_nickname user_login user_id creator_hash nickname by reviewer reviewer_name 用户昵称 "
    "用户名 昵称 作者 author_display_name screen_name owner_username from_name speaker_name commenter "
    "author_id speaker_id reviewer_id 评论者 评论人 用户 用户id 用戶名 暱稱 account_username from",
    "topic": "product product_name product_title 商品名称 产品名称 商品 产品",
    "time": "created_at created_utc create_time created_time published_at publish_time timestamp datetime date time "
    "created creation_time created_date create_date post_date posted_at published pubdate ctime at ts "
    "review_date review_time unix_review_time 发布时间 评价时间 创建时间 时间 发布日期 日期 時間 updated_at",
    "likes": "likes like_count likes_count liked_count like num_likes likes_number digg_count upvotes votes "
    "vote_count voteup_count thumbs_up_count helpful_votes helpful_vote favorite_count public_metrics_like_count "
    "comment_score 点赞数 点赞量 点赞 赞数 按讚數 favourites_count",
    "title": "post_title video_title story_title link_title thread_title submission_title note_title article_title "
    "topic_title 视频标题 帖子标题 笔记标题 文章标题",
    "post_text": "selftext post_text post_body post_content post_selftext submission_text story_text "
    "video_description 帖子内容 微博正文 笔记内容",
}
# A heading may be a post's title or a review's own, so it is read only where its rows show it to be a post's.
_ALL_NAMES = NAMES | {"heading": "title 标题 標題"}
# Where a table joins posts to their comments, the values may show a time or likes to be the post's.
POST_ROLES = {"time": "post_time", "likes": "post_likes"}
_TITLED_TEXT = "content_text desc description 简介 描述"  # a post's text, in a row with a title and no comment
_TEXT_ENDING = re.compile(r"(text|body|content|message|内容)$")
_MOST_LAYOUTS = 1024
_MOST_NAMES = 300  # whose values are looked at


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A column's name without case, spacing or joining marks: "Parent ID" and "parentId" are both `parentid`."""
    return re.sub(r"[\s_\-.$:：\ufeff\u200b]", "", name).casefold()


@lru_cache
def plain_names(names: str) -> list[str]:
    return [plain(name) for name in names.split()]


@dataclass(frozen=True, eq=False)
class Layout:
    """How to read the objects that have one set of field names.

    Attributes:
        names: all those names.
        paths: the name that fills each role.
        kept: the name for each column to keep, by the user's spelling of it.
        deleted: the flags that mark a deleted comment.
        event: the field that may mark a notice.
    """

    names: tuple[str, ...]
    site: Site
    paths: dict[str, str]
    kept: dict[str, str]
    deleted: list[str]
    event: str | None


@dataclass
class Columns:
    """The usual names, with what the user and a table's own values say.

    Attributes:
        chosen: the user's name for a role. An empty one means that no column has that role.
        keep: the other columns that the user wants.
        lenient: roles that go by the usual names where the chosen one is absent, as in a file of posts.
        learned: names that the values showed to fill a role.
        useless: (role, name) where the values do not suit the role. Any other name for it comes first.
        home: the path of the only list to read, where the user's name for the text starts with one.
    """

    chosen: Mapping[str, str] = field(default_factory=dict)
    keep: Sequence[str] = ()
    lenient: Collection[str] = ()
    learned: Mapping[str, str] = field(default_factory=dict)
    useless: Collection[tuple[str, str]] = ()
    home: str | None = None
    _layouts: dict[Any, Layout] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(chosen: Mapping[str, str] | None, keep: Sequence[str]) -> "Columns":
        """The user's `{role: name}`, with its roles checked."""
        roles = {plain(role): role for role in NAMES}
        for role in chosen or {}:
            if plain(role) not in roles:
                raise InputError(f"a column cannot be read as {role!r}; use {', '.join(NAMES)}")
        return Columns({roles[plain(role)]: name for role, name in (chosen or {}).items()}, keep)

    def layout(self, names: tuple[str, ...], holder: Site = NO_SITE) -> Layout:
        """The layout of an object with these field names. Without marks of its own, it is of its `holder`'s site."""
        layout = self._layouts.get((names, holder))
        if layout is None:
            if len(self._layouts) >= _MOST_LAYOUTS:
                self._layouts.clear()
            layout = self._layouts[names, holder] = self._layout(_Names(names), holder)
        return layout

    def no_text(self, names: Iterable[Any]) -> str:
        """Says that none of these names is that of the text."""
        wanted = self.chosen.get("text", "text")
        return f"no {wanted!r} column among {listed(names)}; name the one with the comments: --column text=NAME"

    def _layout(self, names: "_Names", holder: Site) -> Layout:
        site = next((site for site in SITES if names.fit(site)), holder)
        paths = {role: path for role, name in self.chosen.items() if (path := names.find(name))}
        open_roles = []
        for role in _ALL_NAMES:
            if role not in self.chosen or (role in self.lenient and self.chosen[role] and role not in paths):
                open_roles.append(role)
        if self.chosen.get("title") == "":
            open_roles.remove("heading")
        for role in POST_ROLES.values():
            if path := names.find(self.learned.get(role, "")):
                paths[role] = path
        taken = set(paths.values())
        of_site = {name for known in site.names.values() for name in names.among(plain_names(known))}

        def fill(role: str, known: list[str]) -> None:
            own = names.among([plain(self.learned.get(role, "")), *plain_names(site.names.get(role, ""))])
            usual = [name for name in names.among(known) if name not in of_site and name not in paths.values()]
            found = [name for name in own + usual if name not in taken]
            if found:
                paths[role] = min(found, key=lambda name: (role, name) in self.useless)

        for role in open_roles:  # the text comes first, and its name hints at the others
            prefixes = [""] if role == "text" else _prefixes(paths.get("text", ""))
            fill(role, [prefix + name for prefix in prefixes for name in plain_names(_ALL_NAMES[role])])
        is_titled = "title" in paths or "heading" in paths
        if is_titled and "post_text" in open_roles and not paths.keys() & {"text", "post_text"}:
            fill("post_text", plain_names(_TITLED_TEXT))
        kept = {name: path for name in self.keep if (path := names.find(name))}
        deleted = names.among(plain_names(site.deleted))
        return Layout(names.given, site, paths, kept, deleted, names.find(site.events[0]))


class _Names:
    """An object's field names, to be found in any spelling."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.given = names
        self._spelled = {plain(name): name for name in sorted(names, key=len, reverse=True)}  # `id` before `_id`
        self._spelled.pop("", None)

    def find(self, name: str) -> str | None:
        return name if name and name in self.given else self._spelled.get(plain(name))

    def among(self, plain_names: Iterable[str]) -> list[str]:
        return [self._spelled[name] for name in plain_names if name in self._spelled]

    def fit(self, site: Site) -> bool:
        return any(self._spelled.keys() >= set(plain_names(marks)) for marks in site.marks)


def _prefixes(text_path: str) -> list[str]:
    """What may stand before a usual name: beside `review_text` or `snippet.text`, `review_date` or `snippet.date`."""
    holder, _, _ = text_path.rpartition(".")
    own = plain(holder) or _TEXT_ENDING.sub("", plain(text_path))
    return list(dict.fromkeys([own or "comment", "comment", "评论", ""]))


def listed(names: Iterable[Any], most: int = 20) -> str:
    """Names for a message."""
    shown = [str(name)[:60] for name in names if name not in (None, "")]
    return str(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def column_option(role: str, name: str) -> str:
    """The option that gives a column a role, as it is typed in a shell."""
    choice = f"{role}={name}"
    return f"--column {choice}" if re.fullmatch(r"[\w.=-]+", choice) else f'--column "{choice}"'


def commonest_names(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    return [name for name, _ in Counter(chain.from_iterable(rows)).most_common(_MOST_NAMES)]
