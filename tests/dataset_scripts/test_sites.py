"""Invented comments in the shape of each site's export."""

import json

import pytest
from reading import as_csv, as_lines, trees, turns
from reading import read as read

from dmca.dataset_scripts.markup import by_its_looks, from_html
from dmca.dialogues.dialogue import Turn

EPOCH, NOON = 1_735_732_800, "2025-01-01T12:00:00+00:00"


def bilibili(rpid, parent, name, message, replies=None):
    ids = {"rpid": rpid, "oid": 77, "mid": rpid + 50, "root": parent and 1, "parent": parent}
    rest = {"like": 4, "ctime": EPOCH, "member": {"uname": name}, "content": {"message": message, "members": []}}
    return ids | rest | {"replies": replies}


def youtube(name, author, text, **more):
    snippet = {"videoId": "v", "authorDisplayName": author, "likeCount": 4, "publishedAt": "2025-01-01T12:00:00Z"}
    return {"id": name, "snippet": snippet | text | more}


def youtube_page(asked, answer):
    top, reply = youtube("1", "ann", asked), youtube("2", "bo", answer, parentId="1")
    return {
        "items": [{"id": "1", "snippet": {"videoId": "v", "topLevelComment": top}, "replies": {"comments": [reply]}}]
    }


def tweet(name, author, text, **more):
    metrics = {"retweet_count": 0, "like_count": 4}
    known = {"id": name, "conversation_id": "1", "author_id": author, "text": text}
    return known | {"created_at": "2025-01-01T12:00:00.000Z", "public_metrics": metrics} | more


TOP = bilibili(1, 0, "ann", "A&B fan", [bilibili(2, 1, "bo", "loud")])
REFERENCES = [{"type": "quoted", "id": "9"}, {"type": "replied_to", "id": "1"}]
SITES = {
    "Bilibili": {
        "code": 0,
        "message": "0",
        "data": {"notice": {"id": 5, "content": "广告"}, "top_replies": [TOP], "replies": [TOP]},
    },
    "YouTube": youtube_page({"textOriginal": "A&B fan", "textDisplay": "no"}, {"textOriginal": "loud"}),
    "YouTube as displayed": youtube_page({"textDisplay": "A&amp;B <b>fan</b>"}, {"textDisplay": "loud"}),
    "Twitter": {
        "data": [tweet("1", "u1", "A&amp;B fan"), tweet("2", "u2", "loud", referenced_tweets=REFERENCES)],
        "includes": {"users": [{"id": "u1", "username": "ann"}, {"id": "u2", "username": "bo", "description": "x"}]},
        "meta": {"result_count": 2},
    },
    "Reddit": [
        {"id": name, "link_id": "t3_p", "parent_id": parent, "author": author, "body": body}
        | {"likes": None, "score": 4, "created_utc": EPOCH}
        for name, parent, author, body in (("1", "t3_p", "ann", "A&amp;B fan"), ("2", "t1_1", "bo", "loud"))
    ],
}


@pytest.mark.parametrize("site", SITES)
def test_a_reply_with_its_author_time_and_likes(read, site):
    dialogues = read("page.json", json.dumps(SITES[site]))
    (dialogue,) = dialogues
    assert dialogue.turns == [Turn("A&B fan", "ann", None, "1", NOON, 4), Turn("loud", "bo", 0, "2", NOON, 4)]
    assert site.split()[0] in dialogues.summary.lines()[0]


def test_a_bilibili_reply_whose_parent_is_not_in_the_preview_stays_in_its_thread(read):
    page = {"data": {"replies": [bilibili(1, 0, "a", "x", [bilibili(3, 2, "b", "y")])]}}
    assert trees(read("b.json", json.dumps(page))) == {"77": [("x", None), ("y", 0)]}


def test_discord(read):
    def message(name, kind, text, **more):
        return {
            "id": name,
            "type": kind,
            "content": text,
            "isPinned": False,
            "author": {"id": "7", "name": "ann"},
        } | more

    messages = [
        message("1", "GuildMemberJoin", "Joined the server."),
        message("2", "Default", "New fan", embeds=[{"title": "Shop"}], mentions=[{"id": "8", "name": "bo"}]),
        message("3", "Reply", "loud", reference={"messageId": "2", "channelId": "5"}),
    ]
    export = {"guild": {"id": "4"}, "channel": {"id": "5", "name": "fans", "topic": "x"}, "messages": messages}
    assert turns(read("d.json", json.dumps(export))) == {
        "5": [Turn("New fan", "ann", None, "2"), Turn("loud", "ann", 0, "3")]
    }


def test_discourse(read):
    def post(number, parent, cooked, **more):
        known = {"id": 900 + number, "topic_id": 7, "post_number": number, "reply_to_post_number": parent}
        return known | {"username": "ann", "cooked": cooked, "hidden": False, "deleted_at": None} | more

    posts = [
        post(1, None, "<p>Just got it</p>"),
        post(3, None, "<blockquote>\n<p>Just got it</p>\n</blockquote>\n<p>Loud?</p>"),
        post(4, 3, "<p>(post deleted by author)</p>", user_deleted=True),
        post(14, 4, "<p>Very</p>"),
        post(15, None, "<p>Closed.</p>", post_type=3),
    ]
    topic = {"id": 7, "title": "Fan <2>", "post_stream": {"posts": posts, "stream": [901]}}
    topic |= {"suggested_topics": [{"id": 8, "title": "Other"}], "details": {"links": [{"title": "Shop"}]}}
    assert trees(read("t.json", json.dumps(topic))) == {
        "7": [("Fan <2>\n\nJust got it", None), ("> Just got it\n\nLoud?", 0), ("", 1), ("Very", 2)]
    }


def test_slack(read):
    first, second, third = (f"{EPOCH}.00010{n}" for n in range(3))
    messages = [
        {"type": "message", "subtype": "channel_join", "user": "U3", "ts": "1.5", "text": "<@U3> has joined"},
        {"type": "message", "user": "U1", "ts": first, "thread_ts": first, "replies": [{"user": "U2", "ts": second}]}
        | {"text": "<@U2> see <https://example.com|this fan> &amp; more"},
        {"type": "message", "user": "U2", "ts": second, "thread_ts": first, "text": "loud"},
        {"type": "message", "bot_id": "B1", "ts": third, "text": "alone"},
    ]
    assert turns(read("2025-01-01.json", json.dumps(messages))) == {
        first: [Turn("@U2 see this fan & more", "U1", None, first, NOON), Turn("loud", "U2", 0, second, NOON)],
        third: [Turn("alone", "B1", None, third, NOON)],
    }


def test_algolia_search(read):
    hit = {"story_id": 1, "story_title": "A new fan", "story_text": None, "title": None, "author": "bo"}
    hits = [
        hit | {"objectID": "3", "parent_id": 2, "comment_text": "It&#x27;s <i>loud</i>"},
        hit | {"objectID": "2", "parent_id": 1, "comment_text": "How is it?"},
    ]
    hits[0]["_highlightResult"] = {"comment_text": {"value": "It's <em>loud</em>"}}
    dialogues = read("s.json", json.dumps({"hits": hits, "query": "fan"}))
    assert trees(dialogues) == {"1": [("A new fan", None), ("It's loud", 2), ("How is it?", 0)]}
    assert dialogues.summary.orphans == 0


def test_a_praw_table(read):
    table = "Comment ID,Parent ID,Post ID,Title,Comment,Score\nc1,t3_p,p,Fan,loud,3\nc2,t1_c1,p,Fan,very,-1\n"
    assert turns(read("p.csv", table)) == {
        "p": [Turn("Fan"), Turn("loud", None, 0, "c1", likes=3), Turn("very", None, 1, "c2", likes=-1)]
    }


def test_weibo_markup_and_quoted_parents(read):
    table = as_csv([["text"], ['<a href="/n/甲">@甲</a>:太吵<span class="url-icon"><img alt="[怒]" src="x" /></span>']])
    assert trees(read("w.csv", table)) == {"1": [("@甲:太吵[怒]", None)]}
    first = {"_id": 5, "content": "新风扇", "comment_user": {"_id": "8", "nick_name": "甲"}}
    second = first | {"_id": 6, "content": "太吵", "reply_comment": {"_id": 5, "text": "新风扇"}}
    assert turns(read("w.jsonl", as_lines([first, second]))) == {
        "5": [Turn("新风扇", "甲", None, "5"), Turn("太吵", "甲", 0, "6")]
    }


@pytest.mark.parametrize("text", ["a <b and c> d", "use the <p> tag", "<3 it", "x?a=1&copy=2", "R&D", ">50% off"])
def test_text_that_only_looks_like_markup_is_kept(text):
    assert by_its_looks(text) == text


def test_html_keeps_its_lines_and_loses_its_code():
    assert from_html("a<br>b<ul><li>c</li><li>d</li></ul><style>p {}</style> e") == "a\nb\n\nc\nd\n\ne"


@pytest.mark.parametrize(
    "typed",
    [
        "price <b4 tax",
        "x <y",
        "a <b and c> d",
        "<a week, n=3>",
        "ask <Ann>",
        "a <script> tag",
        "</3 it",
        "<!-- hm",
        "<?x",
        "<![x",
    ],
)
def test_a_typed_bracket_beside_real_tags_loses_no_words(typed):
    assert by_its_looks(f"<b>So</b> {typed} then<br>more {typed}") == f"So {typed} then\nmore {typed}"


def test_tags_go_however_they_are_written():
    text = """<!-- on --><P CLASS=x>a <a title='1 < 2' download>b</a> <kbd>c</kbd><source src="u"/><BR/>d"""
    assert from_html(text) == "a b c\nd"
