"""A Hub on this machine, with branches, pull requests and private repositories. Import the `hub` fixture to use it."""

import base64
import hashlib
import json
import re
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from huggingface_hub import constants, get_session, set_client_factory
from huggingface_hub.utils._http import default_client_factory

TOKEN = "the-owners-token"
_REPO = r"(?P<repo>[\w.-]+/[\w.-]+)"


@dataclass
class Repository:
    private: bool = False
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})  # the files of each
    branches: dict = field(default_factory=lambda: {"main": "0" * 40})
    messages: list = field(default_factory=list)

    def commit_of(self, revision):
        return revision if revision in self.commits else self.branches.get(revision)

    def commit(self, branch, files):
        sha = hashlib.sha1(f"{id(self)} {len(self.commits)}".encode()).hexdigest()
        self.commits[sha], self.branches[branch] = files, sha
        return sha


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Routes)
        self.repos = {}

    def files(self, repo, revision="main"):
        """The contents of a revision, by name."""
        return self.repos[repo].commits[self.repos[repo].commit_of(revision)]

    def put(self, repo, folder, revision="main", private=False):
        """Make a revision hold the files of a folder."""
        files = {file.name: file.read_bytes() for file in folder.iterdir()}
        self.repos.setdefault(repo, Repository(private)).commit(revision, files)

    @property
    def environment(self):
        """The variables that lead another process here."""
        return {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}", "HF_HUB_DISABLE_XET": "1", "HF_TOKEN": TOKEN}


class _Routes(BaseHTTPRequestHandler):
    """Those that uploading and downloading a model need."""

    def route(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.is_owner = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        host = self.headers["Host"]
        self.site = f"http://{host}" if host.startswith("127.") else f"https://{host}"
        path = urlsplit(self.path).path
        if path == "/api/validate-yaml":
            return self.reply({})
        if self.command == "POST" and not self.is_owner:
            return self.reply({"error": "Invalid username or password."}, 401)
        if path == "/api/repos/create":
            return self.create()
        for pattern, answer in (
            (rf"/api/models/{_REPO}(/revision/(?P<revision>.+))?", self.info),
            (rf"/api/models/{_REPO}/tree/(?P<revision>[^/]+)", self.tree),
            (rf"/api/models/{_REPO}/branch/(?P<name>.+)", self.branch),
            (rf"/api/models/{_REPO}/preupload/(?P<revision>.+)", self.preupload),
            (rf"/api/models/{_REPO}/commit/(?P<revision>.+)", self.commit),
            (rf"/{_REPO}/resolve/(?P<revision>[^/]+)/(?P<name>.+)", self.download),
        ):
            if match := re.fullmatch(pattern, path):
                return self.enter({key: unquote(value) for key, value in match.groupdict().items() if value}, answer)
        return self.reply({}, 404, X_Error_Code="EntryNotFound")

    do_GET = do_HEAD = do_POST = route

    def enter(self, parts, answer):
        """Answer within a repository and a revision, if they exist for this caller."""
        self.repo_id, self.revision, self.name = parts["repo"], parts.get("revision", "main"), parts.get("name")
        self.repo = self.server.repos.get(self.repo_id)
        if self.repo is None or (self.repo.private and not self.is_owner):
            return self.reply({}, 401, X_Error_Code="RepoNotFound")
        self.sha = self.repo.commit_of(self.revision)
        if self.sha is None:
            return self.reply({}, 404, X_Error_Code="RevisionNotFound")
        self.files = self.repo.commits[self.sha]
        return answer()

    def create(self):
        asked = json.loads(self.body)
        repo_id = f"{asked.get('organization') or 'someone'}/{asked['name']}"
        self.server.repos.setdefault(repo_id, Repository(asked.get("private") or asked.get("visibility") == "private"))
        self.reply({"url": f"{self.site}/{repo_id}"})

    def info(self):
        siblings = [{"rfilename": name} for name in self.files]
        self.reply({"id": self.repo_id, "sha": self.sha, "private": self.repo.private, "siblings": siblings})

    def tree(self):
        listing = []
        for name, content in self.files.items():
            entry = {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            if name.endswith(".safetensors"):
                entry["lfs"] = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 130}
            listing.append(entry)
        self.reply(listing)

    def branch(self):
        status = 409 if self.name in self.repo.branches else 200
        self.repo.branches.setdefault(self.name, self.sha)
        self.reply({}, status)

    def preupload(self):
        files = json.loads(self.body)["files"]
        self.reply({"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]})

    def commit(self):
        files = dict(self.files)
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "header":
                self.repo.messages.append(value["summary"])
            elif line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            else:
                del files[value["path"]]
        is_proposal = "create_pr" in parse_qs(urlsplit(self.path).query)
        sha = self.repo.commit("refs/pr/1" if is_proposal else self.revision, files)
        proposal = {"pullRequestUrl": f"{self.site}/{self.repo_id}/discussions/1"} if is_proposal else {}
        self.reply({"commitUrl": f"{self.site}/{self.repo_id}/commit/{sha}", "commitOid": sha, **proposal})

    def download(self):
        if self.name not in self.files:
            return self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=self.sha)
        content = self.files[self.name]
        digest = hashlib.sha256 if self.name.endswith(".safetensors") else hashlib.sha1  # as for large and small files
        return self.reply(content, ETag=digest(content).hexdigest(), X_Repo_Commit=self.sha)

    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A `Hub` that takes every request of this process's Hub client, with an empty cache and no login."""
    monkeypatch.delenv("HF_TOKEN", raising=False)
    for name in "HF_HUB_CACHE", "HF_ASSETS_CACHE", "HF_TOKEN_PATH":
        monkeypatch.setattr(constants, name, str(tmp_path / name.lower()))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    httpx = sys.modules[type(get_session()).__module__.partition(".")[0]]  # its name depends on the client's release

    class Loopback(httpx.HTTPTransport):
        def handle_request(self, request):
            url = request.url.copy_with(scheme="http", host="127.0.0.1", port=server.server_port)
            local = httpx.Request(request.method, url, headers=request.headers, stream=request.stream)
            return super().handle_request(local)

    with Hub() as server:
        set_client_factory(lambda: httpx.Client(transport=Loopback(), trust_env=False))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
    set_client_factory(default_client_factory)
