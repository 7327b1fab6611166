"""`jobmem metrics`: the series of the node and of its jobs."""

from tests.cli.harness import metric_series
from tests.cli.hooks import CLEANED, HOSTILE, HookCase
from tests.cli.tree import GIB, MIB
from tests.waiting import wait_for


class Metrics(HookCase):
    def metrics(self, *options, **how):
        return metric_series(self.jobmem("metrics", *options, **how).stdout)

    def job_series(self, name, job_id):
        return [value for key, value in self.metrics("--jobs").items()
                if key.startswith(f"jobmem_job_{name}{{") and f'job_id="{job_id}"' in key]

    def test_node_series_name_no_job(self):
        self.start()
        self.running_job(1, anon=290 * MIB)
        self.running_job(2, cache=50 * MIB, limit=None)
        expected = {"up": 1, "node_installed_bytes": 64 * GIB, "running_jobs": 2,
                    "unlimited_jobs": 1, "near_limit_jobs": 1, "node_needed_bytes": 390 * MIB,
                    "node_cache_bytes": 50 * MIB, "store_up": 1}
        series = self.metrics()
        self.assertEqual({name: series[f"jobmem_{name}"] for name in expected}, expected)
        self.assertNotIn("jobmem_node_cap_bytes", series)
        self.assertNotIn("job_id", "".join(series))

    def test_the_kill_counter_outlives_the_job_and_the_daemon(self):
        self.start()
        self.assertEqual(self.metrics()['jobmem_oom_kills_total{cause="limit"}'], 0)
        self.ended_job(1, killed=True)
        self.stop()
        self.start()
        wait_for(lambda: self.status()["oom_kill_total"], "the totals to be read back")
        series = self.metrics()
        self.assertEqual([series[f'jobmem_oom_kills_total{{cause="{cause}"}}']
                          for cause in ("limit", "node", "unknown")], [1, 0, 0])

    def test_a_peak_between_scrapes_is_seen_even_after_the_job(self):
        self.start()
        job = self.running_job(1)
        for mib in 250, 60:
            job.set(anon=mib * MIB)
            self.record(1, needed_bytes=mib * MIB)
        self.assertEqual(self.job_series("needed_bytes", 1), [60 * MIB])
        self.end(1, job)
        self.assertEqual(self.job_series("needed_bytes", 1), [])
        self.assertEqual(self.job_series("peak_needed_bytes", 1), [250 * MIB])

    def test_a_name_stays_inside_its_label(self):
        self.start("metrics_jobs = yes\n")
        self.running_job(1, name=HOSTILE)
        escaped = CLEANED.replace("\\", "\\\\").replace('"', '\\"')
        self.assertIn(f',name="{escaped}"}}', "".join(self.metrics()))

    def test_the_file_says_when_the_daemon_is_away(self):
        path = self.dumps / "jobmem.prom"
        path.write_text("jobmem_up 1\n")
        self.assertIn("not running", self.jobmem("metrics", "--output", path, status=4).stderr)
        self.assertEqual(metric_series(path.read_text())["jobmem_up"], 0)
        self.assertEqual((self.files(), path.stat().st_mode & 0o777), ([path], 0o644))
        missing = self.dir / "missing/jobmem.prom"
        self.assertIn(f"cannot write {missing}",
                      self.jobmem("metrics", "--output", missing, status=1).stderr)
