"""The PTX rewriter on its own: what it emits, what ptxas says of that, and bad input."""

import os
import random
import re
import shutil
import struct
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, ROOT, Case, main, run

HERE = ROOT / "tests" / "ptx"
TOOL = BUILD / "tests" / "ptx" / "ptx_tool"
NVCC = shutil.which(os.environ.get("FL_NVCC") or "nvcc")
PTXAS = NVCC and Path(NVCC).with_name("ptxas")
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"


def sites(text):
    return re.findall(r"^// site \d+: line \d+, (.*)", text, re.M)


def floating_kernel(dice):
    """Products and sums, with stores between them."""
    kind = dice.choice(["f32", "f64"])
    lines = [f"ld.global.{kind} %x{i}, [%d+{64 * i}];" for i in range(24)]
    inputs = [f"%x{i}" for i in range(24)]
    products = []
    for i in range(12):
        if len(products) < 2 or dice.random() < 0.4:
            lines.append(f"mul.{kind} %y{i}, {inputs.pop()}, {inputs.pop()};")
            lines.append(f"st.global.u32 [%d+{4096 + 64 * i}], 0;")
            products.append(f"%y{i}")
        elif dice.random() < 0.1:
            lines.append(f"sqrt.rn.{kind} %y{i}, {inputs.pop()};")
            lines.append(f"st.global.{kind} [%d+{4096 + 64 * i}], %y{i};")
        elif dice.random() < 0.1:
            lines.append(f"st.global.{kind} [%d+{4096 + 64 * i}], {dice.choice(products)};")
        else:
            terms = dice.sample(products[-3:] + [inputs.pop(), inputs.pop()], 2)
            lines.append(f"{dice.choice(['add', 'sub'])}.{kind} %y{i}, {terms[0]}, {terms[1]};")
            lines.append(f"st.global.{kind} [%d+{4096 + 64 * i}], %y{i};")
    head = f".reg .{kind} %x<24>, %y<12>; .reg .b64 %d; ld.param.u64 %d, [p];"
    return HEADER + ".visible .entry k(.param .u64 p) {\n" + "\n".join([head, *lines, "}"])


class ToolCase(Case):
    def rewrite(self, *words, **env):
        result = run(TOOL, *words, env=env)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def refusal(self, path, *words, **env):
        result = run(TOOL, path, *words, env=env)
        self.assertEqual(result.returncode, 1, result.stdout[:500])
        return result.stderr

    def save(self, text):
        path = self.scratch / "input"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path


class Emitted(ToolCase):
    def test_golden_files(self):
        launches = {"gather": ["@4", "@64", "@8"], "indirect": ["@8", "0"], "count": ["0"]}
        for kernel, arguments in launches.items():
            with self.subTest(kernel):
                text = self.rewrite(HERE / "kernels.ptx", kernel, 1, 1, 0, *arguments)
                golden = HERE / f"{kernel}.golden.ptx"
                self.assert_golden(text, golden)

    def test_a_proof_is_exact_to_the_byte(self):
        for size, need in ("@128", "proved"), ("@127", "bounds"):
            text = self.rewrite(HERE / "kernels.ptx", "fill", 1, 32, 0, size, 0)
            self.assertEqual(sites(text), [f"write of 4 from argument 0: {need}"])

    def test_reflected_and_shifted_indices_are_proved_exactly(self):
        """Each reaches from 0 to n - 1, for an n of 8."""
        reflected = """sub.s32 %i, %i, 20; shr.s32 %j, %i, 31; xor.b32 %i, %j, %i;
            shl.b32 %n, %n, 1; rem.s32 %i, %i, %n;
            not.b32 %j, %i; add.s32 %j, %j, %n; min.s32 %i, %i, %j;"""
        shifted = "sub.s32 %n, %n, 1; popc.b32 %n, %n; shr.u32 %i, %i, %n;"
        for index in reflected, shifted:
            kernel = self.save(
                HEADER
                + f""".entry k(.param .u64 p, .param .u32 n) {{
                .reg .b64 %d, %e; .reg .b32 %i, %j, %n;
                ld.param.u64 %d, [p]; ld.param.u32 %n, [n]; mov.u32 %i, %tid.x; {index}
                cvt.s64.s32 %e, %i; add.s64 %d, %d, %e; st.global.u8 [%d], 0; }}"""
            )
            for size, need in ("@8", "proved"), ("@7", "bounds"):
                text = self.rewrite(kernel, "k", 1, 64, 0, size, 8)
                self.assertEqual(sites(text), [f"write of 1 from argument 0: {need}"], index)

    def test_only_a_distance_between_pointers_weakens_a_check(self):
        """%x is %b - %a, which are loaded, and the store goes to p + %x."""
        times_four = "shl.b64 %x, %x, 2;"
        for steps, weak in [
            (times_four, False),
            ("cvt.u32.u64 %r, %x; sub.s32 %r, 7, %r; mul.wide.s32 %x, %r, 12;", False),
            ("shr.s64 %x, %x, 1; add.s64 %x, %x, %a;" + times_four, False),
            ("", True),
            ("mul.lo.s64 %x, %x, 1; shl.b64 %x, %x, 0;", True),
            ("shr.s64 %x, %x, 2; add.s64 %x, %x, 1;" + times_four, True),
            ("mul.lo.s64 %x, %x, -6148914691236517205; mad.lo.s64 %x, %x, 3, 3;", True),
            ("sub.s64 %c, %c, %a; mad.lo.s64 %x, %c, 4, %x;", True),
            ("mad.lo.s64 %x, %x, 2, %x;", True),
            ("and.b64 %c, %x, -4; mad.lo.s64 %x, %x, 2, %c;", True),
            ("shl.b64 %x, %x, 16; shr.s64 %x, %x, 16;", True),
            ("mad.lo.s64 %x, %b, 4, %x; mad.lo.s64 %x, %a, -4, %x;", True),
            (
                "shl.b64 %a, %a, 1; shl.b64 %b, %b, 1; sub.s64 %c, %b, %a; add.s64 %d, %d, %c;"
                "shr.s64 %x, %x, 2;" + times_four,
                True,
            ),
            ("sub.s64 %c, %x, 7; mad.lo.s64 %x, %c, 4, %x;", True),
            ("cvt.u32.u64 %r, %a; sub.s32 %r, 7, %r; mad.wide.s32 %x, %r, 4, %x;", True),
        ]:
            body = f""".reg .b64 %d, %a, %b, %c, %x; .reg .b32 %r; ld.param.u64 %d, [p];
                ld.global.v2.u64 {{%a, %b}}, [%d]; ld.global.u64 %c, [%d+16];
                sub.s64 %x, %b, %a; {steps} add.s64 %d, %d, %x; st.global.u8 [%d], 0;"""
            text = self.rewrite(self.save(HEADER + f".entry k(.param .u64 p) {{ {body} }}"), "k")
            self.assertEqual("weak" in sites(text)[-1], weak, steps)

    def test_short_arms_are_guarded_wherever_they_lie(self):
        loads = "ld.shared.u32 %r, [%s];" * 3
        body = f""".reg .b32 %r, %s; .reg .pred %p; .shared .align 4 .b8 tile[64];
            mov.u32 %r, %tid.x; mov.u32 %s, tile; mad.lo.s32 %s, %r, 4, %s; setp.eq.u32 %p, %r, 3;
            @%p bra one; bra.uni other;
            one: {loads} bra.uni join;
            last: bar.sync 0; ret;
            other: {loads}
            join: bar.sync 0; bra.uni last;"""
        text = self.rewrite(self.save(HEADER + f".entry k() {{ {body} }}"), "k")
        self.assertNotRegex(text, r"%p bra")
        self.assertEqual(len(re.findall(r"@%fl_p\d+ ld.shared", text)), 6)

    def test_a_choice_of_arguments_searches_only_if_the_host_asks(self):
        body = """.reg .b64 %a, %b; .reg .b32 %r; .reg .pred %p;
            ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; cvta.to.global.u64 %b, %b;
            ld.global.u32 %r, [%a]; setp.eq.u32 %p, %r, 0; selp.b64 %a, %a, %b, %p;
            mad.wide.u32 %a, %r, 4, %a; st.global.u32 [%a], 0;"""
        path = self.save(HEADER + f".entry k(.param .u64 a, .param .u64 b) {{ {body} }}")
        self.assertIn("ld.global.nc.u64", self.rewrite(path, "k"))
        self.assertNotIn("ld.global.nc.u64", self.rewrite(path, "k", 1, 1, 0, "@4", "@4"))

    def test_unknown_instructions_pass_through_and_are_counted(self):
        copy = "cp.async.bulk.global.shared::cta.bulk_group [%d], [%r], 16;"
        body = f".reg .b64 %d; .reg .b32 %r; {copy} future.op.b32 %r, [%d];"
        text = self.rewrite(self.save(HEADER + f".entry k() {{ {body} }}"), "k")
        self.assertIn(copy, text)
        self.assertIn("future.op.b32 %r, [%d];", text)
        self.assertEqual(
            re.findall(r"^// unchecked 1: `(.*)`", text, re.M), ["cp.async.bulk", "future"]
        )

    def test_a_copy_is_checked_at_both_ends_or_at_neither(self):
        for to, source in ("%r", "%d+1073741824"), ("%r+1073741824", "%d"):
            copy = f"cp.async.ca.shared.global [{to}], [{source}], 4;"
            body = f".reg .b64 %d; .reg .b32 %r; ld.param.u64 %d, [p]; {copy}"
            text = self.rewrite(self.save(HEADER + f".entry k(.param .u64 p) {{ {body} }}"), "k")
            self.assertEqual(sites(text), [])
            self.assertIn("// unchecked 1: an address has a form", text)
            self.assertIn(f"\t{copy}", text)


class BadInput(ToolCase):
    def test_each_refusal_gives_its_reason(self):
        for body, reason in [
            ("bra nowhere;", "label"),
            (".reg .v4 .f32 v;", "vector registers"),
            (".reg .b64 %d; call %d, ();", "function pointer"),
            ("{" * 100 + "}" * 100, "more than 64 deep"),
            ("@ ret;", "cannot be read"),
        ]:
            with self.subTest(reason):
                self.assertIn(
                    reason, self.refusal(self.save(HEADER + f".entry k() {{ {body} }}"), "k")
                )
        self.assertIn("lacks this kernel", self.refusal(HERE / "kernels.ptx", "absent"))
        self.assertIn("cannot be read at `int main", self.refusal(self.save("int main() {}")))

    def test_an_array_without_a_size_is_not_taken_for_an_empty_one(self):
        body = ".reg .b32 %r; ld.global.u32 %r, [table+4];"
        path = self.save(HEADER + f".global .u32 table[] = {{1, 2}}; .entry k() {{ {body} }}")
        self.assertIn("size is not declared", self.refusal(path, "k"))

    def test_a_missing_token_never_crashes(self):
        text = (HERE / "kernels.ptx").read_text()
        start = text.index(".visible .entry arrays")
        for token in re.finditer(r"[\w.%]+|\S", text[start : text.index("// for (")]):
            path = self.save(text[: start + token.start()] + text[start + token.end() :])
            for launch in [], [1, 1, 0, "@4", 0]:
                self.assertIn(run(TOOL, path, "arrays", *launch).returncode, (0, 1), token)

    def test_long_chains_take_linear_time(self):
        steps = "".join(
            f"add.s64 %d{i + 1}, %d{i}, 4; st.global.u32 [%d{i}], 0;\n" for i in range(30000)
        )
        body = f".reg .b64 %d<30001>; ld.param.u64 %d0, [p]; {steps}"
        path = self.save(HEADER + f".entry k(.param .u64 p) {{ {body} }}")
        needs = sites(self.rewrite(path, "k", 1, 1, 0, "@119996"))
        self.assertEqual([need.split(": ")[1] for need in needs], ["proved"] * 29999 + ["bounds"])


@unittest.skipUnless(NVCC, "needs nvcc and ptxas")
class Compiled(ToolCase):
    def compile(self, source, *flags):
        path = self.scratch / "module"
        result = run(NVCC, source, "-o", path, *flags)
        self.assertEqual(result.returncode, 0, result.stderr)
        return path

    def assert_accepted(self, texts):
        def assemble(numbered):
            path = self.scratch / f"{numbered[0]}.ptx"
            path.write_text(numbered[1])
            result = run(PTXAS, "-c", "-arch=sm_90", path, "-o", path.with_suffix(".cubin"))
            return result.stderr if result.returncode else ""

        with ThreadPoolExecutor(2) as pool:
            self.assertEqual("".join(pool.map(assemble, enumerate(texts))), "")

    def test_ptxas_accepts_the_gpu_suite_with_every_check(self):
        programs = ["guilty", "correct", "guilty_features", "correct_features"]
        for name, flag in [(name, "-lineinfo") for name in programs] + [("guilty", "-G")]:
            with self.subTest(name + flag):
                source = ROOT / "tests" / "cuda" / "programs" / f"{name}.cu"
                module = self.compile(source, "-ptx", "-arch=sm_90", flag)
                results = [run(TOOL, module, kernel) for kernel in self.rewrite(module).split()]
                refusals = [result.stderr for result in results if result.returncode]
                self.assertEqual(
                    refusals, ["it calls through a function pointer\n"] * ("correct" in name)
                )
                self.assert_accepted(result.stdout for result in results if not result.returncode)

    def test_ptxas_accepts_random_kernels(self):
        texts = [path.read_text() for path in HERE.glob("*.golden.ptx")]
        takes_hints = int(re.search(r"release (\d+)", run(PTXAS, "--version").stdout)[1]) >= 13
        for seed in range(1, 41):
            path = self.save(self.rewrite("--random", seed))
            launch = [2, 8, 0, "@64", "@512", 3, 9, 100] * (seed % 2)
            hints = takes_hints and seed % 3 == 0
            texts.append(self.rewrite(path, "k", *launch, HINTS=str(int(hints))))
        self.assert_accepted(texts)
        if not takes_hints:
            self.skipTest("hints need ptxas 13")

    def test_the_benchmark_kernels_without_data_dependence_are_proved(self):
        module = self.compile(ROOT / "bench" / "cuda" / "kernels.cu", "-ptx", "-lineinfo")
        names = self.rewrite(module).split()
        square = ["@3992004"] * 3
        for name, *launch in [
            ("matmul", "63,63", "16,16", 0, *square, 999),
            ("tiled", "63,63", "16,16", 0, *square, 999),
            ("stencil", "32,125", "32,8", 0, *square[:2], 999),
            ("reduce", 4, 256, 1024, "@16", "@4000", 1000),
            ("strided", 3, 64, 0, "@16000", "@16000", 1000),
            ("softmax", 2, 64, 0, "@2048", "@2048", 128),
        ]:
            with self.subTest(name):
                (kernel,) = [whole for whole in names if re.match(rf"_Z\d+{name}", whole)]
                needs = {
                    site.split(": ")[1] for site in sites(self.rewrite(module, kernel, *launch))
                }
                self.assertEqual(needs, {"proved"})

    def test_a_matrix_is_proved_to_the_byte(self):
        fragment = ", ".join(f"%f{i}" for i in range(8))
        body = f"""
            .reg .b64 %d; .reg .b32 %r; .reg .f32 %f<8>; ld.param.u64 %d, [p]; ld.param.u32 %r, [n];
            wmma.load.c.sync.aligned.col.m32n8k16.global.f32 {{{fragment}}}, [%d], %r;"""
        path = self.save(HEADER + f".entry k(.param .u64 p, .param .u32 n) {{ {body} }}")
        size = (7 * 40 + 32) * 4
        texts = [self.rewrite(path, "k", 1, 32, 0, f"@{n}", 40) for n in (size, size - 1)]
        needs = [[site.split(": ")[1] for site in sites(text)] for text in texts]
        self.assertEqual(needs, [["proved", "proved"], ["proved", "bounds"]])
        self.assert_accepted(texts)

    def arithmetic(self, text):
        """How many fused and plain multiplies and adds a kernel gets, by their opcodes."""
        path = self.save(text)
        self.assertEqual(
            run(PTXAS, "-arch=sm_90", path, "-o", self.scratch / "cubin").returncode, 0
        )
        run(
            "objcopy",
            "-I",
            "elf64-little",
            f"--dump-section=.text.k={path}",
            self.scratch / "cubin",
            self.scratch / "unused",
        )
        opcodes = [word & 0x1FF for (word,) in struct.iter_unpack("<H14x", path.read_bytes())]
        return [opcodes.count(opcode) for opcode in (0x23, 0x20, 0x21, 0x2B, 0x28, 0x29)]

    def test_checks_do_not_change_what_is_fused(self):
        total = [0] * 6
        for seed in range(40):
            with self.subTest(seed):
                text = floating_kernel(random.Random(seed))
                before = self.arithmetic(text)
                # Its quick path alone, on which ptxas may fuse nothing more.
                quick = self.rewrite(self.save(text), "k").split("\tret;")[0] + "}"
                quick = re.sub(r".* bra .*", "", re.sub(r"\b(mul|add|sub)\.f", r"\1.rn.f", quick))
                self.assertEqual(self.arithmetic(quick), before, text)
                total = [a + b for a, b in zip(total, before)]
        self.assertGreater(min(total), 10)

    def test_kept_failures_are_reported_before_a_call_without_arguments(self):
        source = self.scratch / "k.cu"
        source.write_text(
            """
            __device__ __noinline__ void give_up() { __trap(); }
            extern "C" __global__ void k(int *p) {
                __shared__ int tile[8];
                for (int i = 0; i < p[0]; i++)
                    tile[p[i]] = 1;
                if (p[1])
                    give_up();
                p[0] = tile[3];
            }"""
        )
        text = self.rewrite(self.compile(source, "-ptx", "-arch=sm_90"), "k")
        self.assertIn("st.local.u32 [fl_slots", text)
        before_the_call = text[text.index(".entry k") : text.index("call.uni")]
        self.assertIn("fl_slot_table", before_the_call)
        self.assert_accepted([text])

    def test_fatbins(self):
        source = self.scratch / "k.cu"
        source.write_text('extern "C" __global__ void k(int *p) { p[__CUDA_ARCH__] = 1; }')
        both = [f"-gencode=arch=compute_{n},code=[sm_{n},compute_{n}]" for n in (80, 90)]
        for packing in "none", "speed", "size":
            module = self.compile(source, "-fatbin", f"--compress-mode={packing}", *both)
            for device, offset in ("86", 3200), ("90", 3600), ("120", 3600):
                self.assertIn(f"+{offset}]", self.rewrite(module, "k", ARCHITECTURE=device))
        self.assertIn("no PTX", self.refusal(module, ARCHITECTURE="75"))
        whole = module.read_bytes()
        self.assertIn("damaged", self.refusal(self.save(whole[:-9])))
        self.assertIn(
            "cannot be unpacked", self.refusal(self.save(whole.replace(b"\xb5\x2f\xfd", b"bad")))
        )
        mixed = ["-gencode=arch=compute_90,code=sm_90", "-gencode=arch=compute_80,code=compute_80"]
        self.assertIn("another architecture", self.refusal(self.compile(source, "-fatbin", *mixed)))


if __name__ == "__main__":
    main()
