"""Shows that reading takes time in proportion to the rows, and flat memory."""

import csv
import json
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import DMCA, header, process, row

THREAD = 10  # comments


def comments(count: int) -> Iterator[dict[str, object]]:
    """Threads whose comments lie scattered over the file, as in a dump that is sorted by time."""
    threads = count // THREAD
    for number in range(count):
        turn, thread = divmod(number, threads)
        yield {
            "post_id": f"p{thread}",
            "id": f"c{number}",
            "parent_id": f"c{(turn - 1) // 2 * threads + thread}" if turn else "",
            "author": f"user{number * 7 % threads}",
            "created_at": 1_700_000_000 + number,
            "likes": number % 50,
            "text": f"Comment {number}: the battery of my phone lasts all day, 但是屏幕有点暗",
        }


def save(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(comment, ensure_ascii=False) + "\n" for comment in comments(count))
            return
        writer = csv.DictWriter(file, list(next(comments(count))))
        writer.writeheader()
        writer.writerows(comments(count))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    sizes = [THREAD, rows // 10, rows]
    header("dmca inspect", *(f"{size:,} rows, s" for size in sizes), "Time, x10 rows", "Memory, x10 rows", "Peak, GB")
    with TemporaryDirectory() as scratch:
        for suffix in ".csv", ".jsonl":
            path, seconds, memory = Path(scratch, f"comments{suffix}"), [], []
            for size in sizes:
                save(path, size)
                elapsed, peak = process(*DMCA, "inspect", path)
                seconds.append(elapsed)
                memory.append(peak)
            row(suffix, *seconds, seconds[2] / seconds[1], memory[2] / memory[1], memory[2])
