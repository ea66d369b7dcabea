"""A Python program's own lines lead each stack."""

import sys

from harness import HOSTED, main
from mac import CASES, KERNELS, MacCase, only_stand_in


class Hosted(MacCase):
    def assert_all_scripted(self, mode, case, count):
        library = CASES.with_name("libhosted_cases.so")
        result = self.faultline(mode, sys.executable, HOSTED, library, KERNELS, case, timeout=60)
        self.assertEqual(len(result.report["findings"]), count, result.stderr)
        for finding in result.report["findings"]:
            self.assert_scripted(finding["host_stack"])

    def test_an_overrun(self):
        self.assert_all_scripted("check", "overrun", 1)

    def test_misuse(self):
        self.assert_all_scripted("check", "misuse", 1)

    def test_both_forms_of_a_failed_compile(self):
        self.assert_all_scripted("run", "bad_source", 2)

    @only_stand_in
    def test_a_fault(self):
        self.assert_all_scripted("run", "fault", 1)


if __name__ == "__main__":
    main()
