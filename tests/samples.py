"""Invented dialogues, and tiny encoders whose vocabularies come from them."""

import json
import string

import torch
from tokenizers import pre_tokenizers
from transformers import AutoConfig, AutoModel, BertTokenizer, RobertaTokenizer, XLMRobertaTokenizer

from dmca.processing_dmca.words import split_words


def dialogue(texts, parents=None, quads=None, name=None):
    """A dialogue record. Parents default to a chain; a quad is (target, aspect, opinion, sentiment) of (turn, text)."""
    parents = range(-1, len(texts) - 1) if parents is None else parents
    turns = [
        {"text": text, "speaker": "ABC"[index % 3], "reply_to": None if parent < 0 else parent}
        for index, (text, parent) in enumerate(zip(texts, parents, strict=True))
    ]

    def span(turn, text):
        start = texts[turn].index(text)
        return {"text": text, "turn": turn, "start": start, "end": start + len(text)}

    record = {"id": name, "turns": turns}
    if quads is not None:
        record["quads"] = [
            {"target": t and span(*t), "aspect": a and span(*a), "opinion": span(*o), "sentiment": sentiment}
            | ({"theme": theme[0]} if theme else {})
            for t, a, o, sentiment, *theme in quads
        ]
    return record


def said(quads, *keys):
    """The spans, sentiments and other `keys` of quad records, as a set."""
    return {
        (
            *(q[r] and (q[r]["turn"], q[r]["start"], q[r]["end"]) for r in ("target", "aspect", "opinion")),
            q["sentiment"],
            *(q[key] for key in keys),
        )
        for q in quads
    }


LABELLED = [
    dialogue(
        ["Got the Pixel 9, the camera is superb", "how is the battery life", "really bad", "I love my Fairphone"],
        [-1, 0, 1, 0],
        [
            ((0, "Pixel 9"), (0, "camera"), (0, "superb"), "pos"),
            ((0, "Pixel 9"), (1, "battery life"), (2, "really bad"), "neg"),
            ((3, "Fairphone"), None, (3, "love"), "pos"),
        ],
        "en",
    ),
    dialogue(
        ["小米14续航很顶", "屏幕一般"],
        None,
        [((0, "小米14"), (0, "续航"), (0, "很顶"), "pos"), ((0, "小米14"), (1, "屏幕"), (1, "一般"), "other")],
        "zh",
    ),
    dialogue(["Pixel screen is dim"], None, [((0, "Pixel"), (0, "screen"), (0, "dim"), "neg")], "short"),
]


THEMED = [
    dialogue(
        ["Got the Pixel 9, the camera is superb", "how is the battery life", "really bad", "Fairphone beats Pixel 9"],
        [-1, 0, 1, 0],
        [
            ((0, "Pixel 9"), (0, "camera"), (0, "superb"), "pos", "camera"),
            ((0, "Pixel 9"), (1, "battery life"), (2, "really bad"), "neg", "battery"),
            ((3, "Fairphone"), None, (3, "beats"), "pos", "overall"),
            ((3, "Pixel 9"), None, (3, "beats"), "neg", "overall"),
        ],
        "en",
    ),
    dialogue(["小米14续航很顶"], None, [((0, "小米14"), (0, "续航"), (0, "很顶"), "pos", "battery")], "zh"),
    dialogue(
        ["screen, camera: dim"],
        None,
        [(None, (0, "screen"), (0, "dim"), "neg", "screen"), (None, (0, "camera"), (0, "dim"), "neg", "camera")],
        "unnamed",
    ),
]


def _tokenizer(kind):
    texts = [turn["text"] for record in LABELLED for turn in record["turns"]]
    words = sorted({text[start:end] for text in texts for start, end in split_words(text)})
    letters = list(string.ascii_letters + string.digits + string.punctuation)
    if kind == "bert":
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters, *(f"##{c}" for c in letters)]
        return BertTokenizer({piece: i for i, piece in enumerate(dict.fromkeys(pieces))}, do_lower_case=False)
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    if kind == "roberta":
        pieces = [*special, *sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġi", "Ġis", "<mask>"]
        return RobertaTokenizer({piece: i for i, piece in enumerate(pieces)}, [("Ġ", "i"), ("Ġi", "s")])
    pieces = [
        *special,
        "▁",
        "续航",
        "航很",
        "一般",
        *words,
        *(f"▁{w}" for w in words if w.isascii()),
        *letters,
        "<mask>",
    ]
    return XLMRobertaTokenizer([(piece, -1.0) for piece in dict.fromkeys(pieces)])


def build_encoder_folder(kind, folder):
    tokenizer = _tokenizer(kind)
    config = AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=512 if kind == "bert" else 514,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path
