"""Loops that run on are reported with their line, and --timeout ends them.

Each has a second exit after a few seconds of the device's clock, whatever faultline does.
"""

from harness import main
from scenes import Case, bound, newer_lavapipe

HEADER = """
    #extension GL_EXT_shader_realtime_clock : require
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 1) uniform Parameters { uint step, patience; };
    #define ID gl_GlobalInvocationID.x
    // lavapipe's clock has only its low word, which wraps after four seconds.
    uint now() { return clockRealtime2x32EXT().x; }
    #define EXPIRED ((now() - start) >> 20 > patience)
"""
COUNTING = """void main() {
        uint start = now(), sum = 0;
        for (uint i = 0; i < 4; i += step) { // bug
            sum++;
            if (EXPIRED) break;
        }
        results[ID] = EXPIRED ? 2 : 1;
    }"""


@newer_lavapipe
class Loops(Case):
    def looping(self, body, *options, step=0, patience=2500, mode="check", **keys):
        """`patience` is in about milliseconds. A result of 2 means that it ran out."""
        buffers = [1024, {"size": 8, "words": [step, patience]}]
        scene = self.scene(HEADER + body, buffers, [bound(0), bound(1, True)], **keys)
        return self.play(scene, features=["shaderDeviceClock"], mode=mode, options=options)

    def loops(self, result):
        return [f for f in result.report["findings"] if f["kind"] != "timeout"]

    def assert_ended(self, body, count=64, **keys):
        result = self.looping(body, "--timeout", "0.2", **keys)
        (finding,) = self.loops(result)
        self.assert_has(finding, kind="runaway-loop", severity="error")
        # A group with a barrier leaves when the first of it has seen the time run out.
        self.assertIn(finding["count"], range(1 if "barrier" in body else count, count + 1))
        self.assertEqual((finding["shader"]["line"], result.returncode), (self.line(), 1))
        self.assertIn("was ended", finding["message"])
        self.assertIn(finding["invocation"][0], range(count))
        self.assertIn("host_stack", finding)
        self.assertEqual(result.buffers[0]["words"][:count], [1] * count)

    def test_guilty_step_of_zero(self):
        self.assert_ended(COUNTING, count=256, groups=[4])

    def test_guilty_float_counter(self):
        self.assert_ended(
            COUNTING.replace("uint i = 0; i < 4; i += step", "float x = 0; x < 4; x += float(step)")
        )

    def test_guilty_counter_that_wraps(self):
        self.assert_ended(COUNTING.replace("i < 4; i += step", "i != 7; i += step"), step=2)

    def test_guilty_loop_that_only_returns(self):
        self.assert_ended(
            """uint start;
            void search() {
                while (true) // bug
                    if (results[ID] == 5 || EXPIRED) return;
            }
            void main() { start = now(); search(); results[ID] = EXPIRED ? 2 : 1; }"""
        )

    def test_guilty_outer_loop(self):
        self.assert_ended(
            COUNTING.replace(
                "sum++;", "for (uint k = 0; k < patience / 100; k++) results[ID] += k;"
            )
        )

    def test_guilty_loop_with_a_barrier(self):
        self.assert_ended(
            """shared bool expired;
            void main() {
                uint start = now();
                for (uint i = 0; i < 4; i += step) { // bug
                    if (ID == 0) expired = EXPIRED;
                    barrier();
                    if (expired) break;
                    barrier();
                }
                barrier();
                results[ID] = expired ? 2 : 1;
            }"""
        )

    def test_guilty_slow_loop_is_a_warning_and_runs_on(self):
        result = self.looping(COUNTING, "--hang-after", "0.1", patience=400)
        (finding,) = self.loops(result)
        self.assert_has(finding, kind="runaway-loop", severity="warning")
        self.assertEqual((result.returncode, result.buffers[0]["words"][0]), (0, 2))

    def test_the_drivers_marks_wait_for_a_slow_dispatch(self):
        body = COUNTING.replace("sum++", "atomicAdd(results[ID], 1)")  # Or a driver drops the loop.
        body = body.replace("uint start", "if (ID > 0) return; uint start")
        second = {"shaders": {"comp": self.compile("comp", "void main() {}", name="second")}}
        for keys, states in ({}, []), ({"barriers": True, "then": second}, ["pending"]):
            result = self.looping(body, "--hang-after", "0.1", patience=900, mode="run", **keys)
            work = self.only_finding(result)["work"]
            unfinished = [item["state"] for item in work if item["state"] != "completed"]
            self.assertEqual(unfinished, ["affected", *states])

    def test_correct_loop_that_takes_most_of_a_second(self):
        self.assert_clean(self.looping(COUNTING, patience=700))

    def test_correct_loop_under_a_timeout(self):
        result = self.looping(COUNTING.replace("i < 4", "i < 5000"), "--timeout", "5", step=1)
        self.assert_clean(result)
        self.assertEqual(result.buffers[0]["words"][:64], [1] * 64)


if __name__ == "__main__":
    main()
