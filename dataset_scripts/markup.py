"""Turns the markup of exports into the text that a reader of the site saw."""

import html
import re
from html.parser import HTMLParser

_PARAGRAPHS = frozenset({"p", "pre", "blockquote", "ul", "ol", "table", "h1", "h2", "h3", "h4", "h5", "h6"})
_LINES = frozenset({"br", "li", "tr", "div"})
# Tags as programs write them. "a <b" and "use the <p> tag" are not among them.
_TAG = re.compile(
    r"^\s*<p>|<br ?/?>|</(a|b|i|em|strong|p|span|div)>|<span><img|<(a|span|img|div|p) +(href|class|src|alt|style)="
)
_MAY_STAY_OPEN = _PARAGRAPHS | _LINES | {"a", "b", "i", "em", "strong", "span", "img", "hr", "wbr", "td", "th"}
_ATTRIBUTE = r"""\s+[\w:-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+))?"""
# Each "<", with the rest of its tag or HTML comment if it has the form of one.
_BRACKET = re.compile(
    rf"<(?:/?(?P<name>[a-zA-Z][\w:-]*)(?P<attributes>(?:{_ATTRIBUTE})*)\s*/?>|(?P<comment>!--(?:(?!<!--).)*?-->))?",
    re.DOTALL,
)
_ENTITY = re.compile(r"&(amp|lt|gt|quot|nbsp|#\d{1,7}|#x[\da-fA-F]{1,6});")
_SLACK_LINK = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def by_its_looks(text: str) -> str:
    """The text of a comment from no known site, which stays as it is unless it plainly holds HTML."""
    if "<" in text and _TAG.search(text):
        return from_html(text)
    return without_entities(text)


def without_entities(text: str) -> str:
    """`AT&amp;T` as `AT&T`. Unlike `html.unescape`, it leaves the `&copy=1` of a link alone."""
    if "&" not in text:
        return text
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def from_slack(text: str) -> str:
    """`<https://a.example|label>` as its label, and `<@U1>` as `@U1`."""
    return without_entities(_SLACK_LINK.sub(lambda link: link[2] or link[1], text))


def from_html(text: str) -> str:
    """The text of some HTML. Lines of a quotation start with `> `, so they are not taken for the writer's own."""
    parser = _Text()
    # Python raises a ValueError for an entity with a number of thousands of digits.
    parser.feed(re.sub(r"&(?=#\d{100})", "&amp;", _escape_typed_brackets(text)))
    parser.close()
    return "".join(parser.parts)


def _escape_typed_brackets(text: str) -> str:
    """Escape each `<` that starts no tag, as in "x <y". A parser would drop the words from there to the next `>`."""
    elements = _MAY_STAY_OPEN.union(re.findall(r"</([\w:-]+)\s*>", text.lower()))

    def escape(found: re.Match[str]) -> str:
        attributes = found["attributes"] or ""
        is_element = (found["name"] or "").lower() in elements and (not attributes or "=" in attributes)
        if is_element or found["comment"] or '="' in attributes:
            return found[0]
        return found[0].replace("<", "&lt;")

    return _BRACKET.sub(escape, text)


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._breaks = 0  # line breaks owed before the next text
        self._quotes = 0
        self._in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._break(tag)
        self._quotes += tag == "blockquote"
        self._in_code = tag in ("script", "style")
        label = dict(attrs).get("alt") or ""
        if tag == "img" and label.startswith(("[", ":")):  # an emoji, such as [doge] or :smile:
            self.handle_data(label)

    def handle_endtag(self, tag: str) -> None:
        if tag != "br":
            self._break(tag)
        self._in_code = False
        if tag == "blockquote" and self._quotes:
            self._quotes -= 1

    def handle_data(self, data: str) -> None:
        starts_line = self._breaks or not self.parts
        if starts_line:
            data = data.lstrip()
        if self._in_code or not data:
            return
        if self.parts and self._breaks:
            self.parts[-1] = self.parts[-1].rstrip()
            self.parts.append("\n" * self._breaks)
        if self._quotes:
            data = ("> " if starts_line else "") + data.replace("\n", "\n> ")
        self.parts.append(data)
        self._breaks = 0

    def _break(self, tag: str) -> None:
        if tag in _PARAGRAPHS:
            self._breaks = 2
        elif tag == "br":
            self._breaks = min(2, self._breaks + 1)
        elif tag in _LINES:
            self._breaks = max(1, self._breaks)
