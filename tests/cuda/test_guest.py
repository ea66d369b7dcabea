"""The probe is loaded into every program, and must leave alone those that have no use for it."""

import re
import shutil

from cuda_driver import BUILT, CASES, PROBE
from harness import BUILD, Case, main, needed_libraries, run, unsanitized
from stand_in import StandInCase


class Guest(Case):
    def test_exports_only_what_it_intercepts(self):
        names = {
            text.split()[-1]
            for text in run("nm", "-D", "--defined-only", PROBE).stdout.splitlines()
        }
        self.assertIn("cuLaunchKernel_ptsz", names)
        self.assertEqual(
            {
                name
                for name in names
                if not re.match("cu(pti)?[A-Z]|_ZN3c10.*reportMemoryUsage", name)
            },
            {
                "dlsym",
                "faultline_probe_entry",
                "InitializeInjectionNvtx2",
                "__asan_default_options",
            },
        )

    @unsanitized
    def test_links_only_the_c_library(self):
        self.assertEqual(needed_libraries(PROBE), ["libc.so.6"])

    def assert_unchanged(self, program, env=None):
        result = self.faultline("run", BUILT / program, env=env)
        self.assert_clean(result)
        self.assertEqual(result.stdout, run(BUILT / program, env=env).stdout)
        self.assertNotIn("processes", result.report)
        return result.stdout

    def test_look_ups_find_what_they_did(self):
        self.assertEqual(self.assert_unchanged("bystander"), "01 10\nhello\n")

    def test_the_users_preload_still_finds_the_next_function(self):
        output = self.assert_unchanged("bystander", {"LD_PRELOAD": str(BUILT / "libwrapper.so")})
        self.assertIn("wrapped: hello", output)

    def test_address_sanitizer(self):
        self.assertIn(
            "hello", self.assert_unchanged("bystander_asan", {"ASAN_OPTIONS": "detect_leaks=0"})
        )


class Sanitized(StandInCase):
    def test_a_program_built_with_address_sanitizer_runs_in_every_mode(self):
        env = self.environment(ASAN_OPTIONS="detect_leaks=0:verify_asan_link_order=0")
        for mode in "run", "check", "time":
            result = self.faultline(mode, f"{CASES}_asan", "clean", env=env)
            self.assertEqual((result.stdout, result.returncode), ("result 42\n", 0), result.stderr)


class Installed(StandInCase):
    def test_from_a_path_with_a_space(self):
        for part in "bin", "lib", "share":
            shutil.copytree(BUILD / part, self.scratch / part)
        result = run(self.scratch / "bin" / "faultline", CASES, "big_block", env=self.environment())
        self.assertIn("2048 threads in a block", result.stderr)


if __name__ == "__main__":
    main()
