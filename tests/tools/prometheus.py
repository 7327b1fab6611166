"""Starts node_exporter and Prometheus, all on loopback."""

import json
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request

from tests.cli.harness import SOURCE
from tests.cli.hooks import HookCase
from tests.waiting import wait_for

RULES = SOURCE / "contrib/prometheus/alerts.yml"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class PrometheusCase(HookCase):
    def serve(self, *command):
        """Starts a server on a free port, and returns its address."""
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            address = "%s:%d" % probe.getsockname()
        with open(self.log, "a") as log:
            server = subprocess.Popen([*command, f"--web.listen-address={address}"], stderr=log)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        return address

    def scrape(self, **directories):
        """Has Prometheus scrape each directory's *.prom files, as the instance of that name."""
        targets = [{"labels": {"instance": instance},
                    "targets": [self.serve("prometheus-node-exporter", "--collector.disable-defaults",
                                           "--collector.textfile",
                                           f"--collector.textfile.directory={directory}")]}
                   for instance, directory in directories.items()]
        (self.dir / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": "node", "static_configs": targets}]}))
        self.address = self.serve("prometheus", f"--config.file={self.dir}/prometheus.yml",
                                  f"--storage.tsdb.path={self.dir}/tsdb")

        def ready():
            try:
                return DIRECT.open(f"http://{self.address}/-/ready").close() or True
            except OSError:
                return False
        wait_for(ready, "Prometheus to start", timeout=180, pause=0.1)

    def api(self, path, **parameters):
        """One call of Prometheus's API, which must accept it."""
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with DIRECT.open(url) as reply:
                return json.load(reply)["data"]
        except urllib.error.HTTPError as refusal:
            self.fail(f"{parameters}: {refusal.read().decode()}")
