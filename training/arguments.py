"""The options of a training run."""

from dataclasses import dataclass, field

from transformers import TrainingArguments


@dataclass
class DMCATrainingArguments(TrainingArguments):
    """`TrainingArguments`, where `learning_rate` is the encoder's and a batch counts dialogues."""

    head_learning_rate: float = field(default=1e-3, metadata={"help": "The learning rate of the heads."})
    rank: int = field(default=32, metadata={"help": "The rank of the encoder's factors; 0 tunes the whole encoder."})
    sampled_windows: int | None = field(
        default=None, metadata={"help": "Quad scorer: train on each thread and this many of its smaller windows."}
    )
    swap_rate: float = field(default=0.0, metadata={"help": "The share of dialogues whose target names are swapped."})
    phrase_swap_rate: float = field(default=0.0, metadata={"help": "The share of their other mentions that are too."})
    lexicon: list[str] = field(default_factory=list, metadata={"help": "Files of words that can stand for each other."})
    lexicon_rate: float = field(default=0.0, metadata={"help": "The share of dialogues whose opinions get such words."})
    stretch_rate: float = field(default=0.0, metadata={"help": "The share that get a longer post or deeper paths."})
    noise_rate: float = field(default=0.0, metadata={"help": "The share that are typed otherwise, as in capitals."})
    averaged_checkpoints: int = field(default=1, metadata={"help": "End with the mean of this many last checkpoints."})
    teacher: str | None = field(default=None, metadata={"help": "A model to distil, beside the labels."})
    start_from: str | None = field(default=None, metadata={"help": "A delta whose factors and head are trained on."})
    tune_threshold: bool = field(default=True, metadata={"help": "Fit the threshold when training ends."})

    match: str = field(default="exact", metadata={"help": "When a quad counts as right: exact, overlap, name, review."})

    def __post_init__(self) -> None:
        super().__post_init__()
        self.lexicon = [self.lexicon] if isinstance(self.lexicon, str) else self.lexicon
        if bool(self.lexicon) != bool(self.lexicon_rate):
            raise ValueError("lexicon and lexicon_rate need each other")
        if self.start_from and not self.rank:
            raise ValueError("start_from needs the rank of its delta")
        if self.averaged_checkpoints > 1:
            if self.load_best_model_at_end or self.save_strategy == "no":
                raise ValueError("averaged_checkpoints needs a save_strategy, and excludes load_best_model_at_end")
            # One more, since the best checkpoint is kept too.
            self.save_total_limit = self.save_total_limit and max(self.save_total_limit, self.averaged_checkpoints + 1)
