"""Which program held the memory, on a real kernel."""

from tests.node.guest import MIB, NodeCase, only_on, record, run_json, submit

load_tests = only_on("bookworm-v2")


class Programs(NodeCase):
    def test_a_pipeline_with_a_pool_and_a_script_adds_up(self):
        job_id = submit("""echo '$x = "x"; $x x= 30 << 20; sleep 8' >hold.$$.pl
            memload name pool anon 100 fork 4 sleep 8000 | perl -w hold.$$.pl hunter2
            rm hold.$$.pl; memload name brief anon 180""")
        record(job_id, state="ended")
        [dump] = run_json(f"jobmem dump {job_id}")
        brief, pool, script = dump["programs"][:3]
        self.assertEqual((brief["label"], pool["label"], pool["process_count"]), ("brief", "pool", 5))
        self.assertRegex(script["label"], r"^perl hold\.\d+\.pl$")
        for program, true_mib in (brief, 180), (pool, 100), (script, 30):
            self.assert_near(program["peak_bytes"], true_mib, dump["programs"])
        self.assert_near(brief["at_peak_bytes"], 180, dump["programs"])
        remainder = sum(value for key, value in dump.items() if key.startswith("at_peak_"))
        self.assertEqual(sum(program["at_peak_bytes"] or 0 for program in dump["programs"]) + remainder,
                         dump["peak_needed_bytes"])
        [curve] = [series["points"] for series in dump["series"] if series["key"] == "pool"]
        self.assertGreater(max(point["bytes"] for point in curve), 90 * MIB)
