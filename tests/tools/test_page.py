"""`show --html` in headless Chromium, driven through its debugging pipe."""

import itertools
import json
import shutil
import socket
import subprocess
import tempfile

from tests.cli.dumps import HOSTILE, leaking_job, lines
from tests.cli.harness import Case
from tests.waiting import wait_for


class Page(Case):
    def open_browser(self):
        self.pipe, theirs = socket.socketpair()
        self.pipe.settimeout(120)
        profile = tempfile.mkdtemp(prefix="jobmem-chromium-")
        # Its helpers may write for a moment after it has ended.
        self.addCleanup(shutil.rmtree, profile, ignore_errors=True)
        with theirs:
            browser = subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 4>&0', "sh", "chromium", "--headless", "--no-sandbox",
                 "--disable-gpu", "--disable-background-networking", "--remote-debugging-pipe",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1100,1000",
                 f"--user-data-dir={profile}"],
                stdin=theirs, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(browser.wait, 60)
        self.addCleanup(self.pipe.close)
        self.addCleanup(browser.terminate)
        self.numbers, self.unread, self.events, self.session = itertools.count(1), b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)

    def call(self, method, **params):
        number = next(self.numbers)
        request = dict(id=number, method=method, params=params, **self.session)
        self.pipe.sendall(json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self.unread:
                received = self.pipe.recv(1 << 16)
                self.assertTrue(received, "Chromium has gone")
                self.unread += received
            text, self.unread = self.unread.split(b"\0", 1)
            message = json.loads(text)
            if message.get("id") == number:
                return message["result"]
            self.events.append(message)

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression,
                         returnByValue=True)["result"].get("value")

    def test_the_page_stands_alone_and_gives_values_on_hover(self):
        page = self.dir / "page.html"
        nodes = [leaking_job(name=HOSTILE, host=host, node_count=2) for host in ("a", "<img src=x>")]
        page.write_text(self.jobmem("show", "--html", "--from", "-", input=lines(*nodes)).stdout)
        self.open_browser()
        self.call("Network.enable")
        self.call("Page.navigate", url=page.as_uri())
        wait_for(lambda: self.value("document.readyState == 'complete' && !!document.title"), "the page")

        self.assertIn("<script>alert(", self.value("document.querySelector('h1').textContent"))
        self.assertEqual(self.value("document.querySelectorAll('script, img').length"), 0)
        self.assertEqual(self.value("[...document.querySelectorAll('h2')].map(h => h.textContent)"),
                         ["Nodes", "Steps", "Largest processes"])

        shown = ("[...document.querySelectorAll('.slice text')]"
                 ".filter(t => getComputedStyle(t).display != 'none').map(t => t.textContent)")
        self.assertEqual(self.value(shown), [])
        box = self.value("document.querySelector('.slice:last-child rect')"
                         ".getBoundingClientRect().toJSON()")
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=box["x"] + box["width"] / 2,
                  y=box["y"] + 50)
        [text] = wait_for(lambda: self.value(shown), "values on hover")
        self.assertRegex(text, "needed 145.1 GiB .* limit 145.2 GiB +OOM kill")

        requested = [event["params"]["request"]["url"] for event in self.events
                     if event.get("method") == "Network.requestWillBeSent"]
        self.assertEqual([url for url in requested if url != "data:,"], [page.as_uri()])
