"""A Python program's own lines lead each stack."""

import json
import sys

import acts
import harness
import khronos
import scenes


class Hosted(acts.Case):
    def host(self, mode, program, argument, env):
        library = acts.BUILT / f"libhosted_{program}.so"
        result = self.faultline(mode, sys.executable, harness.HOSTED, library, argument, env=env)
        return self.only_finding(result)


class Calls(Hosted):
    def test_a_failed_call_and_an_allocation(self):
        finding = self.host("run", "calls", "huge", self.environment(offers=""))
        self.assert_scripted(finding["host_stack"])
        self.assert_scripted(finding["largest_allocations"][0]["allocated"])

    def test_misuse(self):
        finding = self.host("check", "calls", "leak", khronos.validation(khronos.driver()))
        self.assert_scripted(finding["host_stack"])

    def test_a_lost_pass_has_the_line_of_its_submission(self):
        env = self.environment(at=3, loss_ms=0, offers="markers")
        self.assert_scripted(self.host("run", "frames", "five", env)["host_stack"])


class Shaders(Hosted, scenes.Case):
    def test_an_overrun(self):
        script = self.scratch / "scenes.json"
        script.write_text(json.dumps({"scenes": [self.scene(scenes.FILL, [200])]}))
        self.assert_scripted(self.host("check", "player", script, khronos.driver())["host_stack"])


if __name__ == "__main__":
    harness.main()
