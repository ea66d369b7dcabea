"""`faultline check` on an NVIDIA GPU: the guilty programs and the correct ones."""

import re
import unittest
from collections import namedtuple

from cuda_driver import SOURCES, own_architecture
from gpu import NVCC, GpuCase
from harness import line_of, main

GUILTY = [SOURCES / "guilty.cu", SOURCES / "guilty_features.cu"]
CORRECT = [SOURCES / "correct.cu", SOURCES / "correct_features.cu"]
Bug = namedtuple("Bug", "case kind source line")
BUGS = [
    Bug(match[1], match[2], source, number)
    for source in GUILTY
    for number, line in enumerate(source.read_text().splitlines(), 1)
    if (match := re.search(r"// (?:bug|also): (\w+) ([\w-]+)", line))
]
PATIENCE = ["--hang-after", "0.1", "--timeout", "0.4"]
GROUPS = 4


def groups_of(source):
    """A blocked access lets the program go on, so cases can share a process."""
    names = re.findall(r"^CASE\((\w+)\)", source.read_text(), re.M)
    alone = [name for name in names if name.startswith("alone_") or name == "refused_calls"]
    shared = [name for name in names if name not in alone]
    return [[name] for name in alone] + [shared[i::GROUPS] for i in range(GROUPS)]


@unittest.skipUnless(NVCC, "needs nvcc")
class Compiling(GpuCase):
    @classmethod
    def build(cls, builds):
        """Takes the flags for each source."""
        list(cls.pool.map(lambda source: cls.compile(source.stem, *builds[source], source), builds))

    @classmethod
    def start_cases(cls, source, names, **more):
        env = {"FAULTLINE_CACHE": str(cls.directory / "cache")}
        key = f"{source.stem}-{names[0]}"
        cls.start(key, cls.directory / source.stem, *names, mode="check", env=env, **more)
        return key


class Check(Compiling):
    @staticmethod
    def flags():
        return ["-O2", "-lineinfo", own_architecture()]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.build(dict.fromkeys(GUILTY + CORRECT, cls.flags()))
        cls.key_of, cls.results = {}, {}
        endless = {bug.case for bug in BUGS if bug.kind == "runaway-loop"}
        for source in GUILTY + CORRECT:
            for group in groups_of(source):
                options = PATIENCE if group[0] in endless else []
                key = cls.start_cases(source, group, options=options, bare=source in CORRECT)
                cls.key_of.update({(source in GUILTY, name): key for name in group})

    def result(self, name, guilty=True):
        key = self.key_of[guilty, name]
        if key not in self.results:
            self.results[key] = self.finished(key)
        return self.results[key]

    @staticmethod
    def shows(finding, bug):
        shader = finding.get("shader", {})
        found = finding["kind"], shader.get("file"), shader.get("line")
        return found == (bug.kind, str(bug.source), bug.line)

    def finding_of(self, bug):
        result = self.result(bug.case)
        found = [finding for finding in result.report["findings"] if self.shows(finding, bug)]
        self.assertEqual(len(found), 1, result.stdout + result.stderr)
        return found[0]

    def finding(self, name):
        return self.finding_of(next(bug for bug in BUGS if bug.case == name))

    def output(self, name):
        return re.search(rf"^{name}:(.*)", self.result(name).stdout, re.M)[1].strip()

    def test_each_bug_has_its_kind_and_line(self):
        self.assertGreaterEqual(len(BUGS), 40)
        for bug in BUGS:
            with self.subTest(bug.case, line=bug.line):
                if "host_pointer" in bug.case and "pageable" in self.output(bug.case):
                    continue
                self.assert_has(self.finding_of(bug), severity="error", api="cuda")

    def test_nothing_else_is_reported(self):
        for group in [group for source in GUILTY for group in groups_of(source)]:
            with self.subTest(group[0]):
                result = self.result(group[0])
                others = [
                    finding["kind"]
                    for finding in result.report["findings"]
                    if not any(self.shows(finding, bug) for bug in BUGS if bug.case in group)
                    and finding["kind"] != "timeout"
                ]
                expected = ["device-assert"] if group[0].endswith("_assert") else []
                self.assertEqual(others, expected, result.stderr)

    def test_correct_programs_run_as_before(self):
        groups = [group for source in CORRECT for group in groups_of(source)]
        self.assertGreaterEqual(sum(map(len, groups)), 20)
        for group in groups:
            with self.subTest(group):
                result = self.result(group[0], guilty=False)
                self.assertEqual(result.bare.returncode, 0, result.bare.stdout)
                if group == ["refused_calls"]:
                    kinds = {finding["kind"] for finding in result.report["findings"]}
                    self.assertEqual(kinds, {"api-error"})
                else:
                    self.assert_clean(result)
                reasons = " ".join(entry["reason"] for entry in result.report["unchecked"])
                self.assertNotRegex(reasons, "driver|cannot be read|no longer fit")

    def test_each_round_of_a_loop_counts(self):
        self.assert_has(self.finding("counted_in_a_loop"), count=10, thread=[31, 0, 0])

    def test_a_finding_has_its_evidence(self):
        finding = self.finding("past_end")
        self.assert_has(finding, count=24, access="write", width=4)
        self.assert_has(finding, block=[3, 0, 0], thread=[232, 0, 0])
        self.assert_has(finding["resource"], size=4000, offset=4000, argument=0, memory="device")
        self.assert_has(finding["shader"], function="no_guard")
        self.assertIn("one_past_case", self.finding("one_past")["host_stack"][0]["function"])
        self.assertIn("upload", finding["resource"]["allocated"][0]["function"])

    def test_a_blocked_load_gives_zero_and_a_blocked_store_is_dropped(self):
        self.assertEqual(self.output("one_past"), "500")
        self.assertEqual(self.output("neighbour"), "6")
        self.assertEqual(self.output("freed_and_reused"), "11")

    def test_a_wrapped_index_lands_before_the_buffer(self):
        finding = self.finding("wrapped_index")
        self.assert_has(finding, block=[65536, 0, 0], width=1)
        self.assert_has(finding["resource"], offset=-(2**31))

    def test_a_replay_names_its_kernel_and_the_free(self):
        finding = self.finding("freed_under_graph")
        self.assert_has(finding["launch"], first=2, node=2)
        self.assertIn("freed_under_graph_case", finding["resource"]["freed"][0]["function"])

    def test_inlined_frames(self):
        frames = self.finding("inlined_function")["shader"]["frames"]
        self.assertEqual([frame["function"] for frame in frames], ["peek", "inliner"])
        self.assertEqual(frames[1]["line"], line_of(GUILTY[0], "// inlined: inlined_function"))

    def test_a_loop_is_reported_while_it_runs_and_then_ended(self):
        result = self.result("alone_zero_step")
        self.assertRegex(result.stderr, r"(?s)warning\[FL0201\].*error\[FL0201\]")
        self.assertEqual((result.returncode, result.stdout), (1, "alone_zero_step:\n"))


class DefaultArchitecture(Check):
    """On a newer GPU the driver compiles the original from PTX too."""

    @staticmethod
    def flags():
        return ["-O2", "-lineinfo"]


class Debug(Check):
    @staticmethod
    def flags():
        return ["-G", own_architecture()]

    def test_inlined_frames(self):
        """Nothing is inlined, but the toolkit's functions are shown as if they were."""
        self.assertNotIn("frames", self.finding("inlined_function")["shader"])
        self.assertIn("atomicAdd", self.finding("atomic")["shader"]["frames"][0]["function"])


class OtherCompilers(Compiling):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        nvrtc, separate = SOURCES / "runtime_compiled.cu", SOURCES / "separate.cu"
        cls.build({nvrtc: ["-lnvrtc"], separate: ["-lineinfo", "-rdc=true", own_architecture()]})
        cls.start_cases(nvrtc, ["fits"])
        cls.start_cases(nvrtc, ["overruns"], bare=False)
        cls.start_cases(separate, ["nested_launch", "fits"])
        cls.start_cases(separate, ["overruns"], bare=False)

    def test_a_correct_kernel_from_nvrtc_is_checked(self):
        result = self.finished("runtime_compiled-fits")
        self.assert_clean(result)
        self.assert_has(result.report["summary"], checked=2, unchecked=0)

    def test_an_overrun_in_a_kernel_from_nvrtc(self):
        finding = self.only_finding(self.finished("runtime_compiled-overruns"))
        self.assert_has(finding, kind="oob-global", count=1, thread=[31, 0, 0])
        self.assert_has(finding["shader"], function="scatter", line=5)

    def test_a_kernel_that_launches_another_runs_unchanged_and_is_listed(self):
        result = self.finished("separate-nested_launch")
        self.assert_clean(result)
        self.assertIn("parent", result.report["unchecked"][0]["function"])
        self.assertEqual(len(result.report["unchecked"]), 1)

    def test_an_overrun_in_separately_compiled_code(self):
        finding = self.only_finding(self.finished("separate-overruns"))
        self.assert_has(finding["shader"], line=line_of(SOURCES / "separate.cu", "// overruns"))


if __name__ == "__main__":
    main()
