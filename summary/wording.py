"""The words that every form of a summary shares, in English and Chinese."""

OVERALL = "overall"  # the theme of an opinion on the whole product
UNNAMED = {"en": "(unnamed)", "zh": "（未指明）"}  # stands for the products that their threads do not name

CHINESE_THEMES = {
    "overall": "整体",
    "price": "价格",
    "reliability": "可靠性",
    "build": "做工",
    "looks": "外观",
    "size": "尺寸",
    "comfort": "舒适",
    "usability": "易用",
    "features": "功能",
    "performance": "性能",
    "effectiveness": "效果",
    "software": "软件",
    "compatibility": "兼容",
    "connectivity": "信号",
    "battery": "续航",
    "charging": "充电",
    "screen": "屏幕",
    "camera": "拍照",
    "sound": "声音",
    "noise": "噪音",
    "heat": "发热",
    "handling": "操控",
    "safety": "安全",
    "privacy": "隐私",
    "ads": "广告",
    "taste": "口味",
    "scent": "气味",
    "selection": "选择",
    "service": "服务",
    "delivery": "物流",
    "waiting": "等待",
    "cleanliness": "卫生",
    "ambience": "环境",
    "location": "位置",
    "story": "剧情",
    "acting": "演出",
    "visuals": "画面",
    "gameplay": "玩法",
    "terms": "规则",
    "company": "公司",
    "misc": "其他",
}


def theme_name(theme: str, language: str) -> str:
    """A theme as a reader of "en" or "zh" sees it. A theme of the user's own stays as it is."""
    return CHINESE_THEMES.get(theme, theme) if language == "zh" else theme
