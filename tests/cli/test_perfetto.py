"""Perfetto traces, decoded by protoc and put together as Perfetto's own importer does.

FL_PERFETTO_PROTO may name Perfetto's perfetto_trace.proto, to decode with that instead."""

import ast
import os
import random
import shutil
import unittest
from collections import Counter, defaultdict
from pathlib import Path

from harness import FAULTLINE, SPANS, Case, main, run
from test_timings import COMMAND, FRAME, KERNEL, LABEL, SUBMIT, spans

SCHEMA = Path(os.environ.get("FL_PERFETTO_PROTO", Path(__file__).with_name("perfetto.proto")))


def packets(text):
    """Each packet as a flat dictionary, with keys such as track_event.type."""
    path = []
    for line in map(str.strip, text.splitlines()):
        if line.endswith("{"):
            packet = packet if path else {}  # noqa: F821
            path.append(line.split()[0])
        elif line == "}":
            if path.pop() == "packet":
                yield packet
        else:
            key, value = line.split(": ", 1)
            assert not key.isdigit(), f"the schema has no field {key} in {path}"
            value = ast.literal_eval("b" + value).decode() if value[0] == '"' else value
            packet[".".join([*path[1:], key])] = int(value) if key == "timestamp" else value


class Trace:
    def __init__(self, text):
        self.tracks, self.slices, self.instants, self.arrows = {}, [], [], []
        names, events = {}, []
        for packet in packets(text):
            if "track_descriptor.uuid" in packet:
                self.tracks[packet["track_descriptor.uuid"]] = packet
            elif "interned_data.event_names.iid" in packet:
                entry = "interned_data.event_names."
                names[packet[entry + "iid"]] = packet[entry + "name"]
            elif "track_event.type" in packet:
                events.append({key.split(".")[-1]: value for key, value in packet.items()})
        stacks, calls = defaultdict(list), {}
        for event in sorted(events, key=lambda event: event["timestamp"]):
            track = self.tracks[event["track_uuid"]]["track_descriptor.name"]
            stack, time = stacks[event["track_uuid"]], event["timestamp"]
            name = event.get("name", names.get(event.get("name_iid")))
            if event["type"] == "TYPE_SLICE_BEGIN":
                stack.append((name, time))
            elif event["type"] == "TYPE_SLICE_END":
                name, start = stack.pop()
                self.slices.append((track, *[outer for outer, _ in stack], name, time - start))
            else:
                self.instants.append((track, name))
                calls[event.get("flow_ids")] = track
            if "terminating_flow_ids" in event:
                self.arrows.append((calls.pop(event["terminating_flow_ids"]), name))
        assert not any(stacks.values())


@unittest.skipUnless(shutil.which("protoc"), "needs protoc")
class Perfetto(Case):
    def trace(self, *paths):
        path = self.scratch / "out.pftrace"
        self.result = run(FAULTLINE, "report", *paths, "-o", path)
        with path.open("rb") as data:
            decode = ["protoc", "--decode=perfetto.protos.Trace", SCHEMA.name]
            decoded = run(*decode, stdin=data, cwd=SCHEMA.parent)
        self.assertEqual(decoded.returncode, 0, decoded.stderr)
        return Trace(decoded.stdout)

    def timed(self, text):
        run(FAULTLINE, "time", "-o", self.scratch / "kept", SPANS, input=text)
        return self.trace(self.scratch / "kept")

    def test_tracks_nesting_and_arrows(self):
        trace = self.timed(
            spans(COMMAND, "blur", 1000, 400)
            + spans(LABEL, "inner ü", 1000, 400)
            + spans(LABEL, "outer", 1000, 900)
            + spans(SUBMIT, "submit", 1000, 900)
            + spans(FRAME, "frame", 500, 1000)
            + spans(KERNEL, "beside", 1200, 50, track=1)
        )
        queue = "queue 0 (test device)"
        self.assertCountEqual(
            trace.slices,
            [
                (queue, "submit", 900),
                (queue, "submit", "outer", 900),
                (queue, "submit", "outer", "inner ü", 400),
                (queue, "submit", "outer", "inner ü", "blur", 400),
                ("frames of " + queue, "frame", 1000),
                ("queue 1 (test device)", "beside", 50),
            ],
        )
        self.assertEqual(trace.arrows, [("host thread 1", "submit"), ("host thread 1", "beside")])

    def test_spans_that_cross_keep_their_lengths(self):
        rng = random.Random(1)
        given = [(f"s{i}", rng.randrange(2, 600), rng.randrange(300)) for i in range(1500)]
        given += [(f"t{i}", 1000 + i, 200) for i in range(1000)]
        trace = self.timed("".join(spans(rng.choice([KERNEL, LABEL]), *span) for span in given))
        lengths = Counter(piece[-2:] for piece in trace.slices)
        self.assertEqual(lengths, Counter((name, length) for name, _, length in given))
        self.assertLess(len(trace.tracks), 500)

    def test_findings_and_a_report_without_its_spans(self):
        path = self.scratch / "alone.json"
        path.write_text(
            '{"version": 1, "findings": [{"kind": "other", "message": "%s"}],'
            '"timings": [{"name": "k", "count": 7}]}' % ("é" * 3000),
            encoding="utf-8",
        )
        self.assertEqual(self.trace(path).instants, [("findings", "é" * 2000)])
        self.assertIn("the timeline has 0 of 7 spans", self.result.stderr)

    def test_a_kept_report_finds_its_spans(self):
        self.timed(spans(KERNEL, "k", 1000, 50, 3, 100))
        self.assertEqual(len(self.trace(*(self.scratch / "kept").glob("*.json")).slices), 3)


if __name__ == "__main__":
    main()
