"""A project with a plan, the console as a process, and its pages as a reader without a browser sees them."""

import contextlib
import json
from html.parser import HTMLParser
from urllib.parse import urljoin

import httpx

from tests.support.project import CALC, finished

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
"""They keep the browser off the network."""


class Shop:
    """A project whose operator has one target: a file that a release overwrites and the probe reads."""

    def __init__(self, project, monkeypatch):
        self.project = project
        self.outside = project.root.parent
        self.deployed = self.outside / "deployed.py"
        self.operator = self.outside / "operator.toml"
        self.configure()
        monkeypatch.setenv("PATCHSEAL_CONFIG", str(self.operator))

    def configure(self, **rules):
        usual = {"steps": [["cp", "calc.py", str(self.deployed)]], "probe": ["cat", str(self.deployed)]}
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in (usual | rules).items()]
        self.operator.write_text("[targets.production]\n" + "".join(lines))

    def propose(self, edits, *start_words):
        """The binding of a plan for another patch than the honest fix."""
        self.project.write(CALC)
        assert self.project.judge(edits, *start_words).reasons == []
        return self.plan()

    def plan(self):
        return self.project.ok("plan", "production")["binding"]

    def events(self, kind):
        return [event for event in self.project.ok("log")["events"] if event["kind"] == kind]


@contextlib.contextmanager
def serving(project, env=None, words=()):
    """Gives the process of `patchseal serve`, with what it announced as `process.announced`."""
    process = project.spawn("serve", "--port", "0", "--format", "json", *words, env=env)
    try:
        process.announced = json.loads(process.stdout.readline())
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
            finished(process)


class Page(HTMLParser):
    """`text` is what the page says, and `forms` has each form's address and fields by its button."""

    def __init__(self, response):
        super().__init__()
        self.status, self.html, self.url = response.status_code, response.text, str(response.url)
        self.tags, self.forms, self.links, self._words = [], {}, [], []
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        if tag == "form":
            self._form = (attributes["action"], {})
        elif tag == "input":
            self._form[1][attributes["name"]] = attributes.get("value", "")
        elif tag == "a":
            self.links.append(attributes["href"])

    def handle_data(self, data):
        self._words.append(data)
        if self.tags and self.tags[-1][0] == "button" and data.strip():
            self.forms.setdefault(data, self._form)
            self.tags.append(("", {}))

    @property
    def refusal(self):
        """The reason code with which a form was refused."""
        assert self.status == 409, self.text
        return self.text.partition("Refused: nothing was recorded Blocks ")[2].split()[0]


class Reader:
    """Logs in, opens pages and presses buttons."""

    def __init__(self, login_url, client=None):
        self.client = client or httpx.Client(base_url=urljoin(login_url, "/"), trust_env=False, timeout=60)
        assert self.client.get(login_url, follow_redirects=True).status_code == 200

    def open(self, path):
        return Page(self.client.get(path))

    def plan(self, binding):
        page = self.open(f"/plans/{binding}")
        assert page.status == 200, page.text
        return page

    def press(self, page, button, **changed):
        action, fields = page.forms[button]
        return Page(self.client.post(action, data=fields | changed, follow_redirects=True))
