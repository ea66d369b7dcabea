"""FL_CHECK and its kin, from C and C++, with no GPU."""

import platform
import re
import shutil

from harness import line_of, main, needed_libraries, run, unsanitized
from installed import CUDA_INCLUDE, SOURCES, InstalledCase

SOURCE = SOURCES / "checks.c"
STRICT = ["-O2", "-Wall", "-Wextra", "-Wshadow", "-Wpedantic", "-Werror"]
CUDA = ["-DWITH_CUDA", "-isystem", CUDA_INCLUDE] if CUDA_INCLUDE else []


class Checks(InstalledCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.c = cls.build("c", "cc", "-std=c11", *STRICT, *CUDA, SOURCE, "-pthread")
        cls.cxx = cls.build("cxx", "c++", "-std=c++11", *STRICT, *CUDA, "-xc++", SOURCE, "-pthread")

    def both(self, case):
        c, cxx = run(self.c, case), run(self.cxx, case)
        self.assertEqual(
            (c.returncode, c.stdout, c.stderr), (cxx.returncode, cxx.stdout, cxx.stderr)
        )
        return c

    def compile(self, text, *options, compiler="cc"):
        include = f"-I{self.prefix / 'include'}"
        return run(compiler, *options, *CUDA, include, "-S", "-o-", "-", input=text)

    def test_success_and_positive_statuses_pass_and_are_evaluated_once(self):
        result = self.both("passes")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "3 calls\n", ""))

    def test_a_failure_is_explained_and_exits(self):
        result = self.both("fails")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        first, hint = result.stderr.splitlines()
        self.assertRegex(
            first,
            rf"checks.c:{line_of(SOURCE, '/* fails */')}: error: "
            r"vulkan\(VK_ERROR_OUT_OF_DEVICE_MEMORY\) failed with "
            r"VK_ERROR_OUT_OF_DEVICE_MEMORY \(-2\): \w",
        )
        self.assertRegex(hint, r"  hint: \w")

    def test_the_type_chooses_the_api(self):
        if not CUDA:
            self.skipTest("needs the CUDA headers")
        result = self.both("cuda")
        self.assertEqual(
            re.findall(r"(\w+) \((\d+)\): ([a-z ]+)", result.stderr),
            [
                ("cudaErrorMemoryAllocation", "2", "out of memory"),
                ("CUDA_ERROR_OUT_OF_MEMORY", "2", "out of memory"),
                ("cudaErrorIllegalAddress", "700", "an illegal memory access was encountered"),
            ],
        )
        self.assertEqual(result.stderr.count("queued earlier"), 1)

    def test_get_clears_the_threads_last_error_and_peek_does_not(self):
        failure = "VK_ERROR_OUT_OF_DATE_KHR 0 vulkan(VK_ERROR_OUT_OF_DATE_KHR)"
        self.assertEqual(
            self.both("last_error").stdout.splitlines(),
            [
                "returned -1000001004 2",
                "other thread: none 0 -",
                f"peek: {failure}",
                f"get: {failure}",
                "again: none 0 -",
            ],
        )

    def test_a_handler_returns_or_throws(self):
        handled = "handled: VK_ERROR_DEVICE_LOST 3 vulkan(VK_ERROR_DEVICE_LOST)\n"
        thrown = "thrown: VK_ERROR_OUT_OF_HOST_MEMORY 0 vulkan(-1)\n"
        for program, expected in (self.c, handled), (self.cxx, handled + thrown):
            result = run(program, "handlers")
            self.assertEqual((result.returncode, result.stdout), (1, expected))

    def test_a_failure_in_an_exit_handler(self):
        result = self.both("at_exit")
        self.assertEqual((result.returncode, result.stdout), (1, "the exit went on\n"))

    def test_names(self):
        rows = [line.split("|") for line in self.both("names").stdout.splitlines()]
        self.assertEqual(
            [row[0] for row in rows],
            ["cudaErrorInvalidValue", "CUDA_ERROR_INVALID_VALUE", "VK_ERROR_DEVICE_LOST"]
            + ["MTLCommandBufferErrorPageFault", "an unknown error", "an unknown error"],
        )
        self.assertTrue(all(all(row) and "(null)" not in row for row in rows))

    def test_everything_is_harmless_while_faultline_is_off(self):
        result = self.both("while_off")
        self.assertEqual((result.stdout, result.stderr), ("read 0\nmetal 0\n", ""))

    def test_a_type_that_could_be_misread_does_not_compile(self):
        vulkan, cuda = "#include <vulkan/vulkan_core.h>\n", "#include <cuda.h>\n"
        cases = [(vulkan, "enum other", False), (vulkan, "long", False), ("", "int", False)]
        cases += [(vulkan, "int", True)]
        cases += [(cuda, "int", True), (cuda + vulkan, "int", False)] if CUDA else []
        compilers = [("cc", "c"), ("c++", "c++"), ("clang-19", "c"), ("clang-19", "c++")]
        for compiler, language in filter(lambda pair: shutil.which(pair[0]), compilers):
            for headers, kind, accepted in cases:
                text = f"{headers}#include <faultline.h>\nenum other {{ OTHER }};\n"
                text += f"void f({kind} x) {{ FL_CHECK(x); }}\n"
                result = self.compile(text, *STRICT, f"-x{language}", compiler=compiler)
                with self.subTest(compiler=compiler, language=language, text=text):
                    self.assertEqual(result.returncode == 0, accepted, result.stderr)
                    self.assertEqual("FL_CHECK and FL_TRY take" in result.stderr, not accepted)

    def test_success_costs_one_compare(self):
        if platform.machine() != "x86_64":
            self.skipTest("reads x86-64 assembly")
        for header, kind in [("vulkan/vulkan_core.h", "VkResult"), ("cuda.h", "CUresult")][
            : 1 + bool(CUDA)
        ]:
            text = f"#include <{header}>\n#include <faultline.h>\n{kind} g(void);\n"
            result = self.compile(text + "void f(void) { FL_CHECK(g()); }", "-O2", "-xc")
            code = " ".join(re.findall(r"^\t([a-z]\w*)", result.stdout, re.M))
            self.assertRegex(code, r"^(endbr64 )?subq call testl j(s|ne) addq ret")

    @unsanitized
    def test_the_library_needs_only_libc_and_exports_only_its_header(self):
        library = self.prefix / "lib" / "libfaultline.so"
        self.assertEqual(needed_libraries(library), ["libc.so.6"])
        header = (self.prefix / "include" / "faultline.h").read_text()
        declared = set(re.findall(r"^(?!static|typedef|#)\w.*?\b(fl_\w+)\(", header, re.M))
        self.assertEqual(set(run("nm", "-Dj", "--defined-only", library).stdout.split()), declared)


if __name__ == "__main__":
    main()
