"""The options of every command."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

_MODEL_HELP = (
    "default, small (faster, less accurate) or diaasq (the benchmark model), which are shipped; "
    "or a model folder or a Hub id"
)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="dmca",
        description="Find who thinks what about which product in Chinese and English comment threads.",
        epilog="Try it: dmca extract --sample",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose, add_options in (
        ("extract", "find (target, aspect, opinion, sentiment) quads in files of conversations", _extract),
        ("inspect", "show how a file is understood, without running a model", _inspect),
        ("summarize", "count the opinions in dialogues that already have their quads", _summarize),
        ("evaluate", "score a model, or its predictions, against labelled dialogues", _evaluate),
        ("export", "write a complete model folder that loads without this package", _export),
    ):
        add_options(commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}."))
    return parser


def _extract(parser: ArgumentParser) -> None:
    _input(parser)
    parser.add_argument(
        "-o", "--output", type=_path, metavar="OUT", help="a .jsonl or .csv file (default: standard output)"
    )
    parser.add_argument("--summary", type=_path, metavar="S.xlsx", help="also write a workbook of the findings")
    _report(parser)
    parser.add_argument(
        "--no-unnamed",
        dest="unnamed",
        action="store_false",
        help="leave out opinions on a product that the thread does not name",
    )
    parser.add_argument(
        "--include-dialogue", action="store_true", help="add the turns, so that each line is a labelled dialogue"
    )
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="continue the job that was writing OUT")
    existing.add_argument("--overwrite", action="store_true", help="replace an existing output, summary and report")
    parser.add_argument("--model", help=_MODEL_HELP)
    _inference(parser)


def _inspect(parser: ArgumentParser) -> None:
    _input(parser)
    parser.add_argument("--threads", type=int, default=3, metavar="N", help="how many threads to show (default: 3)")


def _input(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "files",
        nargs="*",
        default=[],
        type=_path,
        metavar="FILE",
        help="dialogues, exports of comments and of their posts, or a folder of them",
    )
    source.add_argument("--sample", action="store_true", help="read the two sample conversations")
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        type=_column,
        metavar="FIELD=NAME",
        help="the column or JSON path that holds conversation_id, id, parent_id, author, text, topic, time, likes, "
        "title or post_text, as in text=content.message; repeatable",
    )
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="carry this column into the outputs, where it is a filter; repeatable",
    )
    parser.add_argument("--topic", help="what the comments are about, if the input lacks the post that says so")
    parser.add_argument("--encoding", help="that of the text files, such as gb18030 (default: detected)")
    parser.add_argument(
        "--date-order", choices=("dmy", "mdy", "ymd"), help="how to read 01/02/2025, where its column does not show it"
    )


def _summarize(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", type=_path, metavar="DIALOGUES", help="labelled dialogues, or the output of extract --include-dialogue"
    )
    parser.add_argument(
        "-o", "--output", type=_path, metavar="OUT", help="a .xlsx workbook, or a .csv file of the counted opinions"
    )
    _report(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace an existing output and report")


def _report(parser: ArgumentParser) -> None:
    parser.add_argument("--report", type=_path, metavar="R.html", help="also write a self-contained HTML report")
    parser.add_argument(
        "--names",
        type=_path,
        metavar="N.csv",
        help="a table with the columns name,product that merges, renames and drops product names",
    )


def _evaluate(parser: ArgumentParser) -> None:
    parser.add_argument(
        "gold", type=_name, metavar="GOLD", help="labelled dialogues, a DiaASQ file, or a split such as diaasq:zh:test"
    )
    parser.add_argument(
        "--data-dir", type=_path, metavar="FOLDER", help="a local copy of DiaASQ, for a GOLD such as diaasq:zh:test"
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", help=_MODEL_HELP)
    source.add_argument("--predictions", type=_path, metavar="FILE", help="score this file, and run no model")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON fractions")
    parser.add_argument(
        "--match",
        choices=("exact", "overlap", "name", "review"),
        default="exact",
        help="when two spans agree; name is overlap, where two targets also agree if they are the same name; "
        "review compares only the aspect, the opinion and the sentiment (default: exact)",
    )
    parser.add_argument("--intervals", action="store_true", help="add bootstrap confidence intervals")
    _inference(parser)


def _export(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=_path, metavar="FOLDER", help="where to write the model")
    parser.add_argument("--model", help=_MODEL_HELP)
    parser.add_argument("--push", metavar="REPO", help="also upload the folder to this Hub repository")
    parser.add_argument("--private", action="store_true", help="create that repository as a private one")
    parser.set_defaults(device="cpu", dtype="float32")


def _inference(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--windows",
        choices=("all", "threads", "tree"),
        help="all reads at every window scale, threads reads whole threads only, and tree reads each comment once, "
        "with its ancestors (default: the model's own)",
    )
    parser.add_argument(
        "--threshold", type=_fraction, help="the lowest score reported, from 0 to 1 (default: the model's own)"
    )
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:1, mps... (default: the best one present)")
    parser.add_argument(
        "--dtype",
        choices=("auto", "float32", "bfloat16", "float16", "int8"),
        default="auto",
        help="the precision; int8 needs an x86 CPU (default: the fastest that is safe for the model and the device)",
    )


def _name(value: str) -> str:
    if not value:
        raise ArgumentTypeError("the path is empty")
    return value


def _path(value: str) -> Path:
    return Path(_name(value))


def _column(value: str) -> tuple[str, str]:
    field, equals, name = value.partition("=")
    if not field or not equals:
        raise ArgumentTypeError(f"use FIELD=NAME, as in text=body, not {value!r}")
    return field, name


def _fraction(value: str) -> float:
    try:
        if 0 <= float(value) <= 1:
            return float(value)
    except ValueError:
        pass
    raise ArgumentTypeError(f"use a number from 0 to 1, not {value!r}")
