"""Times each interface on the CPU, beside the baseline in the same run. Run it on an idle machine."""

from argparse import ArgumentParser, Namespace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from sys import executable
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

from baseline import ENCODERS, CommentsAlone, PaddedWindows
from measure import DMCA, header, matrix_speed, process, row, seconds, steady_seconds
from transformers import PrinterCallback, TrainerCallback, pipeline
from workloads import SHORT, Record, diaasq, forum_trees, long_post, write_lines

import dmca
from dmca.checkpoints.shipped import resolve_model
from dmca.modeling_dmca.encoder.hardware import has_bf16
from dmca.modeling_dmca.encoder.quantization import precision


class _Workload(NamedTuple):
    dialogues: list[Record]
    baseline: float | None = None  # its seconds


def _workloads(args: Namespace) -> dict[str, _Workload]:
    def timed(stock: CommentsAlone | PaddedWindows, dialogues: list[Record]) -> _Workload:
        stock.infer([SHORT])
        return _Workload(dialogues, seconds(partial(stock.infer, dialogues)))

    alone = CommentsAlone()
    workloads = {"Reddit-shaped trees": timed(alone, forum_trees(12)), "A long post": timed(alone, [long_post(400)])}
    for language in ENCODERS:
        workloads[f"DiaASQ {language}"] = timed(
            PaddedWindows(language), diaasq(language, args.data_dir, args.dialogues)
        )
    return workloads | {"One short dialogue": _Workload([SHORT])}


def _encoded_share(processor: Any, dialogues: list[Record], windows: str) -> tuple[int, float]:
    """The tokens that the encoder reads, and how many that is for each token of text and separator."""
    batch = processor(dialogues, windows)
    parts = {part for section in batch["maps"].sections for part in section.parts}
    return len(batch["input_ids"]), len(batch["input_ids"]) / sum(part.cost for part in parts)


def inference(args: Namespace) -> None:
    """The pipeline's first pass over each input, which is the only one that a user has, and later passes."""
    workloads = _workloads(args)
    for model, dtype in product(args.models, args.dtypes):
        pipe: Any = pipeline("dialogue-quad-extraction", model=resolve_model(model), dtype=dtype, device="cpu")
        pipe({"turns": [{"text": "Hello"}]})  # loading ends here, when the weights have been rounded
        windows, peak = pipe.model.config.windows, matrix_speed(precision(pipe.model))
        per_token = 2 * sum(weight.numel() for weight in pipe.model.encoder.encoder.parameters())
        print(f"\n{model}: {precision(pipe.model)}, {windows}. Matrix speed: {peak / 1e9:.0f} G operations a second.")
        times = "Baseline, s", "First pass, s", "Later passes, s", "Model alone, s"
        header("Input", "Tokens", "Encoded / text", *times, "Of matrix speed", "Baseline / first pass")
        for name, (dialogues, baseline) in workloads.items():
            first, later = seconds(partial(pipe, dialogues)), steady_seconds(partial(pipe, dialogues), 2)
            batches = [pipe.processor(dialogue, windows) for dialogue in dialogues]
            alone = sum(seconds(partial(pipe.model.predict, **batch)) for batch in batches)
            tokens, encoded = _encoded_share(pipe.processor, dialogues, windows)
            share, ratio = f"{per_token * tokens / first / peak:.0%}", baseline / first if baseline else ""
            row(name, tokens, encoded, baseline or "", first, later, alone, share, ratio)


class _Clock(TrainerCallback):
    def __init__(self) -> None:
        self.starts: list[float] = []

    def on_epoch_begin(self, *args: Any, **kwargs: Any) -> None:
        self.starts.append(perf_counter())

    on_train_end = on_epoch_begin


def training(args: Namespace) -> None:
    """The paper's method through the Trainer, a dialogue a step. The first of two epochs warms up."""
    dialogues = dmca.load_diaasq("zh", args.data_dir)["train"].to_list()[:6]
    stock = PaddedWindows("zh")
    stock.train(dialogues[:1])
    baseline = seconds(partial(stock.train, dialogues))
    del stock
    header("Training", "Precision", "Seconds a step", "Baseline / Trainer")
    for bf16 in [True] * has_bf16("cpu") + [False]:
        model = dmca.DMCAForQuadExtraction.from_encoder(ENCODERS["zh"], {"attention_probs_dropout_prob": 0.0})
        processor, clock = dmca.DMCAProcessor.from_encoder(ENCODERS["zh"], lowercase=True), _Clock()
        with TemporaryDirectory() as folder:
            options = {"num_train_epochs": 2, "per_device_train_batch_size": 1, "save_strategy": "no"}
            arguments = dmca.DMCATrainingArguments(folder, use_cpu=True, bf16=bf16, disable_tqdm=True, **options)
            trainer = dmca.DMCATrainer(model, arguments, processor, dialogues, callbacks=[clock])
            trainer.remove_callback(PrinterCallback)
            trainer.train()
            trainer.accelerator.state._reset_state(reset_partial_state=True)  # the precision is kept per process
        epoch = clock.starts[2] - clock.starts[1]
        row("rank 32", "bfloat16" if bf16 else "float32", epoch / len(dialogues), baseline / epoch)


def command(args: Namespace) -> None:
    header("Command", "Model", "Seconds", "Peak memory, GB")

    def time(name: str, model: str, words: list[Any], repeats: int = 3) -> None:
        times, memory = zip(*(process(*words) for _ in range(repeats)), strict=True)
        row(name, model, median(times), max(memory))

    time("dmca --help", "", [*DMCA, "--help"])
    with TemporaryDirectory() as folder:
        one = write_lines(Path(folder, "one.jsonl"), [SHORT])
        many = write_lines(Path(folder, "many.jsonl"), diaasq("zh", args.data_dir, 100))
        for model in args.models:
            encoder = dmca.DMCAConfig.from_pretrained(resolve_model(model)).base_encoder or ENCODERS["en"]
            bare = f"from transformers import AutoModel; AutoModel.from_pretrained({encoder!r})"
            time("import transformers, load the bare encoder", model, [executable, "-c", bare])
            time("dmca extract, one short dialogue", model, [*DMCA, "extract", one, "--model", model])
            time("dmca extract, 100 Chinese dialogues", model, [*DMCA, "extract", many, "--model", model], 1)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (command, inference, training)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    parser.add_argument("--data-dir", help="a local copy of DiaASQ")
    parser.add_argument("--models", nargs="+", default=["default", "small"])
    parser.add_argument("--dtypes", nargs="+", default=["auto"])
    parser.add_argument("--dialogues", type=int, default=20, help="DiaASQ dialogues in each language")
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments)
