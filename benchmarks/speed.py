"""Times each interface on the CPU, beside the baseline in the same run. Run it on an idle machine."""

from argparse import ArgumentParser, Namespace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from sys import executable
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import torch
from baseline import ENCODERS, Baseline
from measure import DMCA, header, matrix_speed, process, row, seconds, steady_seconds
from transformers import PrinterCallback, TrainerCallback, pipeline
from workloads import SHORT, diaasq, forum_trees, write_lines

import dmca
from dmca.checkpoints.shipped import resolve_model
from dmca.modeling_dmca.encoder.hardware import has_bf16, has_onednn


def inference(args: Namespace) -> None:
    inputs = {language: diaasq(language, args.data_dir, args.dialogues) for language in ENCODERS}
    baseline = {}
    for language, dialogues in inputs.items():
        stock = Baseline(language)
        stock.infer(dialogues[:1])
        baseline[language] = seconds(partial(stock.infer, dialogues))
    inputs |= {"one short": [SHORT], "forum trees": forum_trees(3)}
    print(f"\nBaseline, s: {baseline}")

    precisions = ["int8"] * has_onednn(torch.int8) + ["bfloat16"] * has_bf16("cpu") + ["float32"]
    ratio_names = "Baseline / first pass", "Baseline / later passes"
    for model, precision in product(args.models, precisions):
        pipe: Any = pipeline("dialogue-quad-extraction", model=resolve_model(model), dtype=precision, device="cpu")
        pipe(inputs["forum trees"][1:])
        peak = matrix_speed(precision)
        per_token = 2 * sum(p.numel() for p in pipe.model.encoder.encoder.parameters())
        print(f"\n{model} in {precision}. Matrix speed: {peak / 1e9:.0f} G operations a second.")
        header("Input", "Windows", "Model, s", "Pipeline, s", "Dialogues/s", "Of matrix speed", *ratio_names)
        for name, dialogues in inputs.items():
            for windows in ("threads", "all") if name in baseline else ("threads",):
                first = seconds(partial(pipe, dialogues, windows=windows))
                total = steady_seconds(partial(pipe, dialogues, windows=windows))
                batches = [pipe.processor(dialogues[at : at + 10], windows) for at in range(0, len(dialogues), 10)]
                alone = sum(steady_seconds(partial(pipe.model.predict, **batch), 1) for batch in batches)
                share = per_token * sum(len(batch["input_ids"]) for batch in batches) / total / peak
                ratios = [baseline[name] / each if name in baseline else "" for each in (first, total)]
                row(name, windows, alone, total, len(dialogues) / total, f"{share:.0%}", *ratios)


class _Clock(TrainerCallback):
    def __init__(self) -> None:
        self.starts: list[float] = []

    def on_epoch_begin(self, *args: Any, **kwargs: Any) -> None:
        self.starts.append(perf_counter())

    on_train_end = on_epoch_begin


def training(args: Namespace) -> None:
    """The paper's method through the Trainer, a dialogue a step. The first of two epochs warms up."""
    dialogues = dmca.load_diaasq("zh", args.data_dir)["train"].to_list()[:6]
    stock = Baseline("zh")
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
    parser.add_argument("--dialogues", type=int, default=20, help="DiaASQ dialogues in each language")
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments)
