"""What rests on who owns a cgroup or a file. Fixture trees cannot show this without root."""

from tests.node.guest import CGROUP, NodeCase, attempt, eventually, record, run

MOUNT = "/sys/fs/cgroup" + ("/memory" if CGROUP == "v1" else "")


class Ownership(NodeCase):
    def start_in(self, path, user, variable=""):
        """Makes the cgroup TOP/SCHEDULER/JOB if need be, and puts a process of `user` in it."""
        top, scheduler, _ = path.split("/")
        run(f"mkdir -p {MOUNT}/{path}")
        if CGROUP == "v2":
            run(f"cd {MOUNT}/{top} && echo +memory | tee {{.,{scheduler}}}/cgroup.subtree_control")
        pid = run(f"{variable} setpriv --reuid {user} sleep 600 >/dev/null 2>&1 & echo $!").strip()
        self.addCleanup(eventually, lambda: attempt(
            f"cd {MOUNT} && rmdir -p {path}; test ! -e {path}").returncode == 0, "the cgroup to go")
        self.addCleanup(run, f"kill {pid}")
        run(f"echo {pid} >{MOUNT}/{path}/cgroup.procs")

    def test_a_layout_counts_only_where_root_made_it(self):
        run(f"install -d -o user2 {MOUNT}/lent")
        run(f"mkdir -p {MOUNT}/lent/oar/user1_9001", "user2")
        self.start_in("lent/oar/user1_9001", "user2")
        self.start_in("kept/oar/user1_9002", "user2")
        record(9002, scheduler="oar", uid=1002)
        self.assertEqual(attempt("jobmem show 9001").returncode, 3)

    def test_a_job_cannot_have_another_users_ad_read(self):
        self.addCleanup(run, "rm -r /srv/dir_1")
        run("install -d -o user1 -m 700 /srv/dir_1 && install -m 644 /dev/stdin /srv/dir_1/ad",
            input='ClusterId = 9003\nProcId = 0\nJobBatchName = "private"\n')
        for slot, user in ("slot92", "user2"), ("slot91", "user1"):
            self.start_in(f"kept/htcondor/_srv_{slot}", user, "_CONDOR_JOB_AD=/srv/dir_1/ad")
        record("9003.0", uid=1001, name="private")
        record("slot92", uid=1002, name=None)
