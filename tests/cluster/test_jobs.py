"""Jobs of many ranks on the stand-in driver: under Open MPI, and as other launchers start them."""

import json
import os
import shutil
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import cuda_driver
import khronos
from harness import BUILD, DEMO, FAULTLINE, ROOT, SPANS, Case, line_of, main, run

RANK = BUILD / "tests" / "cluster" / "rank"
MPI_RANK = BUILD / "tests" / "cluster" / "mpi_rank"
DRIVER = cuda_driver.driver("old")
LAUNCH = line_of(ROOT / "tests" / "cluster" / "rank.c", "/* launch */")


def srun(rank, size, step=0):
    sizes = {"SLURM_NTASKS": size, "SLURM_STEP_NUM_TASKS": size, "SLURM_JOB_NODELIST": "n[0-3]"}
    return {"SLURM_JOB_ID": 77, "SLURM_STEP_ID": step, "SLURM_PROCID": rank, **sizes}


def hydra(rank, size):
    return {"PMI_RANK": rank, "PMI_SIZE": size}


def story(report):
    return [(finding["kind"], finding["ranks"]) for finding in report["findings"]]


class JobCase(Case):
    def setUp(self):
        super().setUp()
        self.kept = self.scratch / "kept"

    def merged(self, *paths):
        paths = paths or [self.kept]
        self.text = run(FAULTLINE, "report", *paths).stdout
        return json.loads(run(FAULTLINE, "report", *paths, "--format=json").stdout)


@unittest.skipUnless(MPI_RANK.exists() and shutil.which("mpirun"), "needs Open MPI")
class OpenMpi(JobCase):
    MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4", "--bind-to", "none"]
    MPIRUN += ["--mca", "btl", "self,vader", "--mca", "pml", "ob1"]
    MPIRUN += ["--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1"]

    def assert_rank_2_is_guilty(self, report):
        self.assertEqual(story(report), [("page-fault", [2]), ("victim", [0, 1, 3])])
        first, victims = report["findings"]
        self.assert_has(first, rank=2, host=os.uname().nodename, severity="error")
        self.assertEqual(first["host_stack"][0]["line"], LAUNCH)
        self.assertRegex(first["devices"][0]["driver"], "CUDA 11")
        self.assert_has(victims, cause={"id": first["id"], "rank": 2}, severity="warning")
        self.assertNotIn("missing_ranks", report)

    def test_a_launcher_for_each_rank(self):
        under = [*self.MPIRUN, FAULTLINE, "-o", self.kept, MPI_RANK]
        run(*under, "fault", env=DRIVER, timeout=60)
        run(*under, "fine", "fine", "fault", env=DRIVER, timeout=60)
        self.assertEqual(len(list(self.kept.glob("*.rank2.*.flr"))), 2)
        self.assert_rank_2_is_guilty(self.merged())
        self.assertRegex(self.text, r"\Aerror\[FL0301\]: rank 2: ")
        self.assertIn("ranks 0-1, 3 did not finish after the failure of rank 2", self.text)

    def test_faultline_in_front_of_mpirun(self):
        result = self.faultline("run", *self.MPIRUN, MPI_RANK, "fine", "fine", "fault", env=DRIVER)
        self.assert_rank_2_is_guilty(result.report)

    def test_vulkan_ranks_share_one_bug(self):
        result = self.faultline("check", *self.MPIRUN, DEMO, env=khronos.driver())
        finding = self.only_finding(result)
        self.assert_has(finding, ranks=[0, 1, 2, 3], count=96)
        self.assertRegex(finding["devices"][0]["driver"], r"^\d+\.\d+\.\d+$")
        self.assertEqual(result.report["summary"]["checked"], 1)

    def test_correct_ranks(self):
        result = run(*self.MPIRUN, FAULTLINE, "-o", self.kept, MPI_RANK, env=DRIVER, timeout=60)
        report = self.merged()
        self.assertEqual((result.returncode, report["findings"]), (0, []))
        self.assertEqual(sorted(process["rank"] for process in report["processes"]), [0, 1, 2, 3])


class Jobs(JobCase):
    def launch(self, variables, *command, options=(), before=()):
        env = {**DRIVER, **{name: str(value) for name, value in variables.items()}}
        return run(*before, FAULTLINE, "-o", self.kept, *options, *command, env=env)

    def job(self, *roles, launcher=srun, options=()):
        """Runs the ranks side by side. One whose role is None never starts."""
        with ThreadPoolExecutor(len(roles)) as pool:
            for rank, role in enumerate(roles):
                if role:
                    variables = launcher(rank, len(roles))
                    pool.submit(self.launch, variables, RANK, role, options=options)
        return self.merged()

    def test_the_same_bug_is_one_finding(self):
        report = self.job("careless", "fine", "careless", "careless")
        self.assertEqual(story(report), [("api-error", [0, 2, 3])])
        self.assertEqual(report["findings"][0]["count"], 3)
        self.assertIn("ranks 0, 2-3", self.text)

    def test_victims_need_evidence(self):
        """Rank 0 died before the fault, and rank 2 finished its work."""
        self.launch(srun(0, 4), RANK, "killed")
        self.launch(srun(1, 4), "sh", "-c", 'sleep 0.3; exec "$0" fault', RANK)
        self.launch(srun(2, 4), RANK, "fine")
        self.launch(srun(3, 4), RANK, "killed")
        self.assertEqual(story(self.merged()), [("page-fault", [1]), ("victim", [3])])

    def test_only_a_ranks_own_report_names_its_signal(self):
        self.launch(srun(0, 2), RANK, "fault")
        self.assertIn("ended by SIGKILL", self.launch(srun(1, 2), RANK, "killed").stderr)
        self.assertEqual(story(self.merged()), [("page-fault", [0]), ("victim", [1])])
        self.assertNotIn("ended by SIGKILL", self.text)

    def test_a_rank_that_gave_up_on_its_own_error_is_no_victim(self):
        self.launch(srun(0, 2), RANK, "fault")
        self.launch(srun(1, 2), RANK, "bad-call")
        self.assertEqual(story(self.merged()), [("page-fault", [0]), ("api-error", [1])])

    def test_a_fault_long_before_a_restarted_job_was_killed(self):
        report = self.job("killed-late", "fault")
        later = [{**entry, "last_seen": "2200-01-01T00:00:00.0Z"} for entry in report["processes"]]
        for shift, victims in (0, [("victim", [0])]), (1000, []):
            processes = [{**entry, "pid": entry["pid"] + shift} for entry in later]
            (self.scratch / "r.json").write_text(json.dumps({**report, "processes": processes}))
            found = story(self.merged(self.scratch / "r.json"))
            self.assertEqual(found, [("page-fault", [1]), *victims])

    def test_times_with_fewer_digits(self):
        """As PowerShell saves them. Rank 0 was last seen just before the fault, or just after."""
        start, job = "2026-03-01T10:15:0", {"job": "1", "world_size": 2}
        fault = {**job, "kind": "page-fault", "rank": 1, "ranks": [1], "time": start + "2.9Z"}
        for seen, victims in ("2.1Z", []), ("3Z", [("victim", [0])]):
            processes = [{**job, "rank": 0, "last_seen": start + seen}, {**job, "rank": 1}]
            report = {"version": 1, "findings": [fault], "processes": processes}
            (self.scratch / "r.json").write_text(json.dumps(report))
            found = story(self.merged(self.scratch / "r.json"))
            self.assertEqual(found, [("page-fault", [1]), *victims])

    def test_an_error_that_was_survived_killed_nobody(self):
        self.assertEqual(story(self.job("careless", "killed-late")), [("api-error", [0])])

    def test_an_error_that_ended_its_rank(self):
        report = self.job("killed-late", "bad-call")
        self.assertEqual(story(report), [("api-error", [1]), ("victim", [0])])

    def test_waiting_in_a_collective(self):
        self.launch(srun(2, 3), RANK, "fault")
        for culprit, kind in (None, "page-fault"), ("hang", "timeout"):
            roles = "collective", "collective", culprit
            report = self.job(*roles, options=["--hang-after", "0.8"])
            self.assertEqual(story(report), [(kind, [2]), ("victim", [0, 1])])
            self.assertIn("ranks 0-1 waited in a collective for rank 2", self.text)

    def test_a_collective_that_waits_for_no_known_reason(self):
        report = self.job("collective", "fine", options=["--hang-after", "0.5"])
        self.assertEqual(story(report), [("timeout", [0])])

    def test_a_merged_report_reads_the_same_again(self):
        report = self.job("killed-late", "fault", None)
        text = self.text
        (self.scratch / "merged.json").write_text(json.dumps(report))
        self.assertEqual(self.merged(self.scratch / "merged.json"), report)
        self.assertEqual(self.text, text)

    def test_missing_and_half_written_ranks_are_named(self):
        self.job("fine", None, "fault", "fine", "fine", "fine", "fine")
        for rank, suffixes in (2, ["json"]), (3, ["json", "flr"]), (4, ["flr"]):
            for suffix in suffixes:
                (path,) = self.kept.glob(f"*.rank{rank}.*{suffix}")
                path.write_bytes(path.read_bytes()[: 20 if rank == 3 else 100])
        next(self.kept.glob("*.rank5.*flr")).unlink()
        report = self.merged()
        self.assertEqual(story(report), [("page-fault", [2])])
        self.assertEqual(report["missing_ranks"], [1, 3])
        named = sorted(problem.split(":")[0] for problem in report["problems"])
        self.assertEqual(named, ["rank 2", "rank 3", "rank 3", "rank 4", "rank 5"])
        self.assertIn("no recording of ranks 1, 3", self.text)
        self.assertEqual(story(self.merged(*self.kept.glob("*.flr"))), [("page-fault", [2])])

    def test_jobs_that_have_no_name_stay_apart(self):
        for rank in range(3):
            self.launch(hydra(rank, 3), RANK, "fault" if rank == 2 else "fine")
        run("sleep", "2")
        report = self.job("fine", "fine", None, launcher=hydra)
        self.assert_has(report, findings=[], missing_ranks=[2])

    def test_jobs_that_run_at_once_stay_apart(self):
        for rank, step, role in (0, 1, "fine"), (0, 0, "fine"), (1, 0, "fault"), (1, 1, "fine"):
            self.launch(srun(rank, 2, step), RANK, role)
        report = self.merged()
        self.assertEqual((report["findings"], len(report["processes"])), ([], 2))

    def test_torchrun_on_each_node(self):
        """With srun around it, and without, when only the children know of the job."""
        script = 'for i in 0 1; do RANK=$(($1 + i)) WORLD_SIZE=4 "$0" $2; done'
        for outer in lambda node: srun(node, 2), lambda node: {}:
            for node, role in enumerate(["fine", "careless"]):
                self.launch(outer(node), "sh", "-c", script, RANK, 2 * node, role)
            report = self.merged()
            self.assertEqual(story(report), [("api-error", [2, 3])])
            self.assertEqual((len(report["processes"]), "missing_ranks" in report), (4, False))

    def test_a_batch_script_is_no_rank(self):
        batch = {"SLURM_PROCID": 0, "SLURM_NTASKS": 8, "SLURM_JOB_NODELIST": "n0"}
        self.launch(batch, RANK)
        self.assertNotIn("rank", self.merged()["processes"][0])

    def test_hosts_with_the_same_process_ids(self):
        unshare = ["unshare", "--map-root-user", "--uts", "--pid", "--fork", "sh", "-c"]
        if run(*unshare, "hostname n0").returncode:
            self.skipTest("needs user namespaces")
        for rank, role in enumerate(["fine", "fault"]):
            before = [*unshare, f'hostname n{rank}.example && exec "$@"', "sh"]
            self.launch(srun(rank, 2), RANK, role, before=before)
        report = self.merged()
        self.assertEqual(
            {entry["host"] for entry in report["processes"]}, {"n0.example", "n1.example"}
        )
        self.assertIn("first on rank 1 (n1.example)", self.text)

    def test_times_merge_exactly(self):
        for rank, length in enumerate([1000, 1000, 64000]):
            env = {name: str(value) for name, value in srun(rank, 3).items()}
            spans = f"0 0 1000 {length} 10 100000 k\n"
            run(FAULTLINE, "time", "-o", self.kept, SPANS, env=env, input=spans)
        (row,) = self.merged()["timings"]
        self.assert_has(row, count=30, total_ns=660000, max_ns=64000)
        self.assertAlmostEqual(row["median_ns"], 1000, delta=4)

    def test_children_through_fork_exec_and_spawn(self):
        script = (
            "import os, subprocess, sys\n"
            "words = sys.argv[1:]\n"
            "os.waitpid(os.posix_spawn(words[0], words, os.environ), 0)\n"
            "subprocess.run(words)\n"
            "os.wait() if os.fork() else os.execv(words[0], words)\n"
            "os.execv(words[0], words)\n"
        )
        result = self.faultline("run", sys.executable, "-c", script, RANK, "careless", env=DRIVER)
        self.assertEqual(self.only_finding(result)["count"], 4)
        self.assertEqual(len({entry["pid"] for entry in result.report["processes"]}), 4)


if __name__ == "__main__":
    main()
