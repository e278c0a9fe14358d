from itertools import repeat

from dmca.cli.sharding import SHARD_CHARACTERS, shards
from dmca.dialogues.dialogue import Dialogue, Turn


def test_shards_keep_order_and_a_large_conversation_whole():
    dialogues = [Dialogue([Turn("x" * int(SHARD_CHARACTERS * part))]) for part in (0.4, 0.4, 0.4, 3, 0.1)]
    assert list(shards(dialogues)) == [dialogues[:2], dialogues[2:3], dialogues[3:4], dialogues[4:]]


def test_a_shard_of_empty_dialogues_is_bounded():
    assert len(next(shards(repeat(Dialogue([]), SHARD_CHARACTERS)))) < SHARD_CHARACTERS / 10
