"""Seeded random loops, held to a model that runs them: a check that was removed could not have failed.

Each invocation has its own starts, bounds and steps, small or at the edges of 32 bits.
"""

import os
import random

from harness import main
from scenes import Case, bound, wild

SHADERS = int(os.environ.get("FL_RANDOM_SHADERS", "24"))
INVOCATIONS, PARAMETERS, LENGTH, MOST_STEPS = 256, 6, 64, 24
MASK = 2**32 - 1
EDGES = [2**31 - 3, 2**31 - 1, 2**31, 2**31 + 2, MASK - 4, MASK - 1, MASK, 2**30, 2**16]


def signed(value):
    return value - (value >> 31 << 32)


def clamp(value, low, high):
    return min(max(signed(value), low), high) & MASK


class Loops:
    """One shader, written as GLSL and as Python side by side."""

    def __init__(self, rng):
        self.rng = rng
        self.glsl, self.python = [], []
        self.loop([], 1, rng.choice([1, 1, 2]))

    def emit(self, depth, glsl, python):
        self.glsl.append(glsl)
        self.python.append("    " * depth + python)

    def fixed(self):
        return self.rng.choice(
            [f"p{self.rng.randrange(PARAMETERS)}", str(self.rng.randrange(1, 5))]
        )

    def index(self, counters, depth):
        rng = self.rng
        if not depth:
            leaf = rng.choice(counters * 2 + [self.fixed()])
            return f"uint({leaf})", leaf
        (g, p), (h, q) = self.index(counters, depth - 1), self.index(counters, rng.randrange(depth))
        f, n = self.fixed(), rng.randrange(1, 4)
        glsl, python = rng.choice(
            [
                (f"{g} + {h}", f"{p} + {q}"),
                (f"{g} + {h}", f"{p} + {q}"),
                (f"{g} - {h}", f"{p} - {q}"),
                (f"{g} * {f}", f"{p} * {f}"),
                (f"int({g}) * -{n} + 40", f"{p} * -{n} + 40"),
                (f"{g} << {n}", f"{p} << {n}"),
                (f"{g} >> {n}", f"{p} >> {n}"),
                (f"int({g}) >> {n}", f"signed({p}) >> {n}"),
                (f"{g} / {n}", f"{p} // {n}"),
                (f"int({g}) / {n}", f"int(signed({p}) / {n})"),
                (f"{g} & {f}", f"{p} & {f}"),
                (f"{g} % ({f} | 1)", f"{p} % ({f} | 1)"),
                (f"(uvec2({g}, 1) * {f} + uvec2({h}, 2)).yx.y", f"{p} * {f} + {q}"),
                (f"min({g}, {f})", f"min({p}, {f})"),
                (f"clamp(int({g}), -{n - 1}, {62 + n})", f"clamp({p}, -{n - 1}, {62 + n})"),
            ]
        )
        return f"uint({glsl})", f"(({python}) & MASK)"

    def access(self, counters, depth):
        """lavapipe miscompiles some loads from a uniform index in a loop, so each adds its own zero."""
        glsl, python = self.index(counters, self.rng.randrange(3))
        self.emit(
            depth,
            f"sum = sum * 3 + data[{glsl} + zero];",
            f"total = (total * 3 + load({python})) & MASK",
        )

    def loop(self, outer, depth, levels):
        rng = self.rng
        i, j = f"i{depth}", f"j{depth}"
        start, limit, step, other = (
            self.fixed(),
            rng.choice(outer[:1] + [self.fixed()] * 4),
            self.fixed(),
            self.fixed(),
        )
        test = rng.choice(["<", "<", "<=", ">", ">=", "!="])
        sign = rng.choice("+++-" if "<" in test else "---+")
        cast, model = rng.choice([("int", "signed"), ("uint", "int")])
        condition = f"{cast}({i}) {test} {cast}({limit})"
        update = f"{i} {sign}= {step}"
        early, exits = rng.random() < 0.2, rng.random() < 0.3
        self.emit(depth, f"uint {j} = {other};", f"{i}, {j} = {start}, {other}")
        head = (
            f"for (uint {i} = {start}; {'' if exits else condition}; {'' if early else update}) {{"
        )
        self.emit(depth, head, "while True:")
        inside = depth + 1
        if exits:
            self.access(outer + [i, j], inside)
        self.emit(
            inside,
            f"if (!({condition})) break;" if exits else "",
            f"if not {model}({i}) {test} {model}({limit}): break",
        )
        self.emit(
            inside,
            f"if (++steps > {MOST_STEPS}) break;",
            f"if (steps := steps + 1) > {MOST_STEPS}: break",
        )
        if early:
            self.emit(inside, update + ";", f"{i} = ({i} {sign} {step}) & MASK")
        for _ in range(rng.choice([1, 1, 2])):
            self.access(outer + [i, i, j], inside)
        if levels > 1:
            self.loop(outer + [i], inside, levels - 1)
        if rng.random() < 0.3:
            self.emit(
                inside, f"if (sum % 2 == 0) {j} += 2;", f"{j} = ({j} + 2 * (total % 2 == 0)) & MASK"
            )
        else:
            self.emit(inside, f"{j} += {step};", f"{j} = ({j} + {step}) & MASK")
        self.emit(inside, "}", "pass" if early else f"{i} = ({i} {sign} {step}) & MASK")

    def shader(self):
        loads = "".join(
            f"uint p{n} = parameters[id * {PARAMETERS} + {n}];" for n in range(PARAMETERS)
        )
        return "\n".join(
            [
                "layout(local_size_x = 64) in;",
                "layout(binding = 0) buffer Results { uint results[]; };",
                "layout(binding = 1) buffer Data { uint data[]; };",
                "layout(binding = 2) buffer Parameters { uint parameters[]; };",
                "void main() { uint id = gl_GlobalInvocationID.x, sum = 0, steps = 0, zero = results[id];"
                + loads,
                *self.glsl,
                "results[id] = sum; }",
            ]
        )

    def expect(self, rows):
        """The results, and how many loads are out of bounds."""
        strays = []

        def load(index):
            strays.append(index >= LENGTH)
            return 0 if index >= LENGTH else index + 1

        names = ", ".join(f"p{n}" for n in range(PARAMETERS))
        scope = {"MASK": MASK, "signed": signed, "clamp": clamp, "load": load}
        exec(
            "\n".join(
                [f"def model({names}):", "    total = steps = 0", *self.python, "    return total"]
            ),
            scope,
        )
        return [scope["model"](*row) for row in rows], sum(strays)


@wild
class RandomLoops(Case):
    def test_against_the_model(self):
        scenes, expected = [], []
        for seed in range(SHADERS):
            rng = random.Random(seed)
            loops = Loops(rng)
            rows = [
                [
                    rng.choice(EDGES)
                    if rng.random() < 0.15
                    else rng.randrange(rng.choice([3, 9, 70]))
                    for _ in range(PARAMETERS)
                ]
                for _ in range(INVOCATIONS)
            ]
            buffers = [
                4 * INVOCATIONS,
                {"size": 4096, "fill": 1, "step": 1},
                {"size": 4 * INVOCATIONS * PARAMETERS, "words": sum(rows, [])},
            ]
            for self.optimise in False, True:
                name = f"seed{seed}{'-optimised' * self.optimise}"
                shader = self.compile("comp", loops.shader(), name)
                bindings = [bound(0), bound(1, range=4 * LENGTH), bound(2)]
                scenes.append(self.scene(shader, buffers, bindings, groups=[INVOCATIONS // 64]))
                expected.append((name, loops, *loops.expect(rows)))
        result = self.play(*scenes)
        self.assertEqual(len(result.scenes), len(scenes), result.stderr[-2000:])
        for buffers, (name, loops, sums, strays) in zip(result.scenes, expected):
            found = sum(
                f["count"]
                for f in result.report["findings"]
                if f["shader"]["file"] == f"{name}.comp"
            )
            self.assertTrue(buffers[0]["words"] == sums, f"{name}:\n{loops.shader()}")
            # An optimiser may drop or merge loads, but the results above show that none got through.
            if "optimised" not in name:
                self.assertEqual(found, strays, f"{name}:\n{loops.shader()}")


if __name__ == "__main__":
    main()
