"""A Python program's own lines lead each stack."""

import venv

from harness import HOSTED, main
from mac import CASES, KERNELS, MacCase, only_stand_in


class Hosted(MacCase):
    def assert_all_scripted(self, mode, case, count):
        library = CASES.with_name("libhosted_cases.so")
        # The probe may not enter an interpreter under /usr, so this is a copy.
        venv.create(self.scratch / "copy", symlinks=False)
        python = self.scratch / "copy" / "bin" / "python3"
        result = self.faultline(mode, python, HOSTED, library, KERNELS, case, timeout=60)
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
