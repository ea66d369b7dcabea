"""`faultline check` on an NVIDIA GPU: the cases of guilty.cu and correct.cu."""

import re

from gpu import NVCC, SOURCES, GpuCase
from harness import line_of, main, run

GUILTY = SOURCES / "guilty.cu"
CORRECT = SOURCES / "correct.cu"
BUGS = {
    match[1]: (match[2], number)
    for number, line in enumerate(GUILTY.read_text().splitlines(), 1)
    if (match := re.search(r"// bug: (\w+) ([\w-]+)", line))
}
CORRECT_CASES = re.findall(r"^CASE\((\w+)\)", CORRECT.read_text(), re.M)
PATIENCE = ["--hang-after", "0.1", "--timeout", "0.4"]
GROUPS = 6


def grouped(names):
    """A blocked access lets the program go on, so cases can share a process."""
    alone = [name for name in names if name.startswith("alone_") or name == "refused_calls"]
    shared = [name for name in names if name not in alone]
    return [[name] for name in alone] + [shared[i::GROUPS] for i in range(GROUPS)]


class Check(GpuCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        flags = [NVCC, "-O2", "-lineinfo", *cls.architecture()]
        builds = [
            cls.pool.submit(run, *flags, source, "-o", cls.directory / source.stem)
            for source in (GUILTY, CORRECT)
        ]
        for build in builds:
            assert build.result().returncode == 0, build.result().stderr
        cls.group_of = {}
        env = {"FAULTLINE_CACHE": str(cls.directory / "cache")}
        for source, names in ((GUILTY, BUGS), (CORRECT, CORRECT_CASES)):
            for group in grouped(names):
                key = f"{source.stem}-{group[0]}"
                cls.group_of.update({(source, name): (key, group) for name in group})
                loops = source == GUILTY and BUGS[group[0]][0] == "runaway-loop"
                cls.start(
                    key,
                    cls.directory / source.stem,
                    *group,
                    mode="check",
                    options=PATIENCE if loops else [],
                    env=env,
                    bare=source == CORRECT,
                )
        cls.results = {}

    @staticmethod
    def architecture():
        query = run("nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader")
        return ["-arch=sm_" + query.stdout.strip().replace(".", "")]

    def result(self, source, name):
        key, _ = self.group_of[source, name]
        if key not in self.results:
            self.results[key] = self.finished(key)
        return self.results[key]

    def finding(self, name):
        kind, number = BUGS[name]
        result = self.result(GUILTY, name)
        found = [
            finding
            for finding in result.report["findings"]
            if (finding["kind"], finding.get("shader", {}).get("line")) == (kind, number)
        ]
        self.assertEqual(len(found), 1, result.stdout + result.stderr)
        return found[0]

    def output(self, name):
        return re.search(rf"^{name}:(.*)", self.result(GUILTY, name).stdout, re.M)[1].strip()

    def test_each_bug_has_its_kind_and_line(self):
        self.assertGreaterEqual(len(BUGS), 40)
        for name in BUGS:
            with self.subTest(name):
                if "host_pointer" in name and "pageable" in self.output(name):
                    continue
                self.assert_has(self.finding(name), severity="error", api="cuda")
                self.assertEqual(self.finding(name)["shader"]["file"], str(GUILTY))

    def test_nothing_else_is_reported(self):
        for group in grouped(BUGS):
            with self.subTest(group[0]):
                result = self.result(GUILTY, group[0])
                others = [
                    finding["kind"]
                    for finding in result.report["findings"]
                    if (finding["kind"], finding.get("shader", {}).get("line"))
                    not in [BUGS[name] for name in group]
                    and finding["kind"] != "timeout"
                ]
                expected = ["device-assert"] if group == ["alone_before_assert"] else []
                self.assertEqual(others, expected, result.stderr)

    def test_correct_programs_run_as_before(self):
        self.assertGreaterEqual(len(CORRECT_CASES), 20)
        for group in grouped(CORRECT_CASES):
            with self.subTest(group):
                result = self.result(CORRECT, group[0])
                self.assertEqual(result.bare.returncode, 0, result.bare.stdout)
                if group == ["refused_calls"]:
                    kinds = {finding["kind"] for finding in result.report["findings"]}
                    self.assertEqual(kinds, {"api-error"})
                else:
                    self.assert_clean(result)
                reasons = " ".join(entry["reason"] for entry in result.report["unchecked"])
                self.assertNotRegex(reasons, "driver|cannot be read|no longer fit")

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
        self.assertEqual(frames[1]["line"], line_of(GUILTY, "// inlined: inlined_function"))

    def test_a_loop_is_reported_while_it_runs_and_then_ended(self):
        result = self.result(GUILTY, "alone_zero_step")
        self.assertRegex(result.stderr, r"(?s)warning\[FL0201\].*error\[FL0201\]")
        self.assertEqual((result.returncode, result.stdout), (1, "alone_zero_step:\n"))


class DefaultArchitecture(Check):
    """On a newer GPU the driver compiles the original from PTX too."""

    @staticmethod
    def architecture():
        return []


if __name__ == "__main__":
    main()
