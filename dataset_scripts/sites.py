"""What is particular to each site's export. Whatever is not said here is read by the usual names in columns.py."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .markup import from_html, from_slack, without_entities


@dataclass(frozen=True, eq=False)
class Site:
    """The habits of one export. Lists of names are written with spaces between them.

    Attributes:
        marks: an object is this site's if it has all the names in one of these lists.
        names: by role, the names to try before the usual ones.
        plain_text: turns its markup into text. None leaves that to the text's own looks.
        deleted: flags under which a comment's text counts as gone.
        events: a name, and the values of it that mark a notice, which is no comment.
        opening: the id of the comment that is its conversation's post.
        titles_mark_posts: whether anything with a title and no parent is a post.
        parent_in_id: a mark that joins the parent's id to a reply's own.
    """

    name: str
    marks: tuple[str, ...]
    names: Mapping[str, str] = field(default_factory=dict)
    plain_text: Callable[[str], str] | None = None
    deleted: str = "deleted"
    events: tuple[str, str] = ("", "")
    opening: str | None = None
    titles_mark_posts: bool = False
    parent_in_id: str | None = None


NO_SITE = Site("", ())
_THREAD = "snippet.topLevelComment.snippet"

# The first that fits is taken.
SITES = (
    Site(
        "Reddit",
        ("link_id", "selftext", "subreddit"),
        {"likes": "comment_score score ups", "time": "created_utc"},
        without_entities,
    ),
    Site(
        "Hacker News",
        ("story_id", "objectID author", "type by time", "type by kids", "type children title", "type by parent"),
        {"id": "objectID", "likes": "points score", "time": "created_at_i"},
        from_html,
        titles_mark_posts=True,
    ),
    Site(
        "Bilibili",
        ("rpid",),
        {
            "conversation_id": "oid_str oid",
            "id": "rpid_str rpid",
            "parent_id": "parent_str parent root",
            "author": "member.uname uname mid",
        },
    ),
    Site("Bilibili", ("aid bvid title",), {"conversation_id": "aid", "author": "owner.name", "likes": "stat.like"}),
    Site(
        "YouTube",
        (f"{_THREAD}.textOriginal", "snippet.textOriginal", "textOriginal"),
        {"text": f"{_THREAD}.textOriginal snippet.textOriginal textOriginal"},
        str,
    ),
    Site(
        "YouTube",
        (f"{_THREAD}.textDisplay", "snippet.textDisplay", "textDisplay"),
        {"text": f"{_THREAD}.textDisplay snippet.textDisplay textDisplay"},
        from_html,
    ),
    Site(
        "YouTube",
        ("snippet.title",),
        {
            "conversation_id": "id.videoId snippet.resourceId.videoId",
            "heading": "snippet.title",
            "post_text": "snippet.description",
            "author": "snippet.channelTitle",
            "time": "snippet.publishedAt",
            "likes": "statistics.likeCount",
        },
    ),
    Site("Douyin", ("cid aweme_id",), {"parent_id": "reply_id"}),
    Site("youtube-comment-downloader", ("cid",), {"time": "time_parsed"}, parent_in_id="."),
    Site(
        "Twitter",
        ("edit_history_tweet_ids", "referenced_tweets.replied_to.id", "public_metrics.retweet_count"),
        {"text": "note_tweet.text", "parent_id": "referenced_tweets.replied_to.id"},
        without_entities,
    ),
    Site(
        "Discord",
        ("isPinned", "reference.messageId", "message_reference.message_id", "channel_id author.username"),
        {"conversation_id": "channel_id", "parent_id": "reference.messageId message_reference.message_id"},
        str,
        events=("type", "GuildMemberJoin ChannelPinnedMessage ThreadCreated RecipientAdd RecipientRemove Call 6 7 18"),
    ),
    Site("Discord", ("guild.id channel.id",), {"conversation_id": "channel.id"}, str),
    Site(
        "Discourse",
        ("post_number cooked",),
        {"conversation_id": "topic_id", "id": "post_number", "parent_id": "reply_to_post_number", "text": "cooked"},
        from_html,
        deleted="deleted_at user_deleted hidden",
        events=("post_type", "3"),
        opening="1",
    ),
    Site(
        "Slack",
        ("thread_ts", "ts type user", "ts type subtype", "ts type bot_id"),
        {"conversation_id": "thread_ts", "id": "ts", "parent_id": "thread_ts", "author": "user bot_id", "time": "ts"},
        from_slack,
        deleted="hidden",
        events=("subtype", "channel_join channel_leave channel_topic channel_purpose channel_name pinned_item"),
    ),
    # Tables made with PRAW name their columns freely. In threads a score counts votes; in reviews it would be stars.
    Site("", ("parent_id score", "submission_id score", "permalink score"), {"likes": "comment_score score"}),
)

# Twitter lists what a tweet refers to as `{"type", "id"}`. Each is read as a field: `referenced_tweets.replied_to.id`.
TYPED_LISTS = ("referenced_tweets",)
# Twitter names its authors apart from the tweets: the path of that list, and the keys of an id and a name in it.
PEOPLE = ("includes.users", "id", "username")
# Reddit writes an id as `t1_abc` where it refers to it, and as `abc` where it states it.
ID_PREFIXES = ("t1_", "t3_")
# What stands in place of a deleted text or author.
DELETED = ("[deleted]", "[removed]")
