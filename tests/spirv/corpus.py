"""Rewrites every .spv file under a directory, and holds the output to spirv-val.

usage: corpus.py DIRECTORY

A file that spirv-val refuses as it is must only not crash the rewriter. Each valid one is rewritten
twice: with the usual options, and with the opposite ones.
"""

import collections
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from khronos import REWRITE_TOOL, invalid  # noqa: E402
from harness import run  # noqa: E402

BUFFER_GAPS = ("VARIABLE_POINTER", "BULK")


def judge(path):
    """The file's verdict, and details for those that need a look."""
    valid = not invalid(path)
    with tempfile.TemporaryDirectory() as scratch:
        for index, channel in enumerate((["unusual"], [])):
            out = Path(scratch, f"{index}.spv")
            result = run(REWRITE_TOOL, path, out, *channel)
            if result.returncode:
                return "BROKEN", f"the rewriter ended with status {result.returncode}"
            facts = json.loads(result.stdout)
            if not valid:
                continue
            if out.exists() and (message := invalid(out)):
                return "BROKEN", message
    gaps = [gap for gap in BUFFER_GAPS if facts["gaps"][gap]]
    if not valid:
        return "invalid as given", ""
    if facts["failure"] or (gaps and not facts["in_buffers"]):
        return "unchecked", facts["failure"] or ", ".join(gaps)
    if not facts["in_buffers"]:
        return "no buffer access", ""
    return ("instrumented in part", ", ".join(gaps)) if gaps else ("instrumented", "")


def main():
    paths = sorted(Path(sys.argv[1]).rglob("*.spv"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(judge, paths))
    for path, (verdict, detail) in zip(paths, verdicts):
        if detail:
            print(f"{verdict}: {path.name}: {detail}")
    counts = collections.Counter(verdict for verdict, _ in verdicts)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    sys.exit("BROKEN" in counts or not paths)


if __name__ == "__main__":
    main()
