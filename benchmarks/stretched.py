"""Prints labelled dialogues with longer posts or deeper paths, for `dmca evaluate` to show what that costs in F1."""

import json
from argparse import ArgumentParser
from random import Random

from dmca import read_dialogues
from dmca.dialogues.dialogue_json import dialogue_json
from dmca.training.stretching import Stretcher

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("gold", help="labelled dialogues; those that hold no opinion also supply the added text")
    dialogues = list(read_dialogues(parser.parse_args().gold, labels=True))
    stretch, random = Stretcher(dialogues), Random(0)
    for dialogue in dialogues:
        print(json.dumps(dialogue_json(stretch(dialogue, random))))
