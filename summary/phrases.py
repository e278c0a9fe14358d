"""The sentences and labels of the digest and the workbook, each in English and then in Chinese."""

from typing import Any

_VERDICT = ("{product}, {theme}: {people}. “{quote_1}”", "{product}，{theme}：{people}。“{quote_1}”")
_PHRASES = {
    "title": ("What people say", "大家怎么说"),
    "headline": (
        "Opinions: {opinions:,} (and {repeats:,} repeated). People: {people:,}. Products: {products:,}. "
        "Comments read: {comments:,}.",
        "观点 {opinions:,} 条（另有重复 {repeats:,} 条），来自 {people:,} 人，涉及 {products:,} 个产品。"
        "共读取评论 {comments:,} 条。",
    ),
    "person": ("1 person", "1 人"),
    "people": ("{count:,} people", "{count:,} 人"),
    "day": ("day", "日"),
    "week": ("week", "周"),
    "month": ("month", "月"),
    "year": ("year", "年"),
    "share": (
        ", {positive_share:.0%} positive ({share_low:.0%} to {share_high:.0%})",
        "，正面占 {positive_share:.0%}（{share_low:.0%} 至 {share_high:.0%}）",
    ),
    "products heading": ("Most discussed", "讨论最多"),
    "products line": ("{product}: {people}", "{product}：{people}"),
    "complaints heading": ("Top complaints", "主要抱怨"),
    "complaints line": _VERDICT,
    "praise heading": ("Top praise", "主要好评"),
    "praise line": _VERDICT,
    "comparisons heading": ("Who beats whom", "谁胜过谁"),
    "comparisons line": (
        "{winner} over {loser}, {theme}: {people}, against {people_against:,}",
        "{winner} 胜过 {loser}，{theme}：{people}，反对 {people_against:,} 人",
    ),
    "most_liked heading": ("Most liked complaints", "获赞最多的抱怨"),
    "most_liked line": (
        "{product}, {theme}: liked by {likes:,}. “{quote}”",
        "{product}，{theme}：{likes:,} 赞。“{quote}”",
    ),
    "timeline heading": ("Latest opinions, by {period}", "最近的观点（按{period}）"),
    "timeline line": (
        "From {period}: {positive:,} positive, {negative:,} negative",
        "{period} 起：正面 {positive:,} 条，负面 {negative:,} 条",
    ),
    "products chart": ("Opinions on the most discussed products", "讨论最多的产品的观点数"),
    "timeline chart": ("Opinions by {period}", "每{period}观点数"),
    "notes heading": ("How to read the numbers", "如何理解这些数字"),
    "notes": (
        "An author counts once for each product, theme and sentiment in a conversation.\n"
        "A win or a loss is one side of a comparison. It is positive or negative, but is not praise or a complaint.\n"
        "The positive share leaves out neutral and mixed opinions. Its range is a 95% interval for chance alone: "
        "it does not cover opinions that were missed or misread, or who chose to comment.\n"
        "To merge, rename or drop products, edit the Names sheet and give this file to --names.",
        "同一对话中，同一作者对同一产品、主题和倾向只计一次。\n"
        "胜出和落败是比较的两方，计入正面或负面，但不算好评或抱怨。\n"
        "正面占比不含中性和褒贬参半的观点。范围是只考虑随机误差的 95% 区间，不包括漏识别、误识别和评论者自身的偏差。\n"
        "要合并、改名或删除产品，请修改“名称”工作表，再把本文件传给 --names。",
    ),
}
# Sheets, columns and kinds of opinion. Their English labels are their own names.
_CHINESE_LABELS = {
    "overview": "概览",
    "products": "产品",
    "themes": "主题",
    "complaints": "抱怨",
    "praise": "好评",
    "most_liked": "高赞",
    "comparisons": "比较",
    "timeline": "时间线",
    "trends": "产品趋势",
    "opinions": "观点",
    "names": "名称",
    "product": "产品",
    "theme": "主题",
    "people": "人数",
    "positive": "正面",
    "negative": "负面",
    "other": "其他",
    "wins": "胜出",
    "losses": "落败",
    "positive_share": "正面占比",
    "share_low": "占比下限",
    "share_high": "占比上限",
    "spellings": "写法",
    "aspects": "涉及方面",
    "likes": "点赞",
    "quote": "原话",
    "quote_1": "原话 1",
    "quote_2": "原话 2",
    "quote_3": "原话 3",
    "kind": "类型",
    "time": "时间",
    "winner": "胜方",
    "loser": "负方",
    "people_against": "反对人数",
    "period": "起始日期",
    "name": "名称",
    "quads": "出现次数",
    "target": "原文名称",
    "aspect": "方面",
    "opinion": "评价",
    "rivals": "比较对象",
    "context": "上下文",
    "speaker": "作者",
    "score": "置信度",
    "reference": "出处",
    "complaint": "抱怨",
    "win": "胜出",
    "loss": "落败",
}


def phrase(key: str, language: str, /, **values: Any) -> str:
    """A sentence in "en" or "zh", filled in."""
    english, chinese = _PHRASES[key]
    return (chinese if language == "zh" else english).format(**values)


def label(name: str, language: str) -> str:
    """The title of a sheet or a column, or a kind of opinion."""
    return _CHINESE_LABELS[name] if language == "zh" else name.replace("_", " ").capitalize()
