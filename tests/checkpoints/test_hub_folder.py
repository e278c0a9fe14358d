import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from dmca_launcher import main
from safetensors.torch import load_file, save_file
from samples import LABELLED
from transformers import pipeline

import dmca

WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["dmca"] = None
from transformers import AutoModel, AutoProcessor, pipeline
name, dialogues = sys.argv[1], json.loads(sys.argv[2])
pipe = pipeline("dialogue-quad-extraction", model=name, trust_remote_code=True, dtype="float32")
model = AutoModel.from_pretrained(name, trust_remote_code=True, dtype="float32")
processor = AutoProcessor.from_pretrained(name, trust_remote_code=True)
batch = processor(dialogues, windows=model.config.windows)
assert processor.decode(batch, model.predict(**batch)) == pipe(dialogues)
if sys.modules["torch"].cpu.get_capabilities().get("avx2"):
    rounded = pipeline("dialogue-quad-extraction", model=name, trust_remote_code=True, dtype="int8")
    assert rounded.device.type == "cpu"
    assert list(map(len, rounded(dialogues))) == list(map(len, pipe(dialogues)))
    exact, near = (each.model.encoder.encoder.layer[0].output.dense for each in (pipe, rounded))
    assert (type(exact).__name__, type(near).__name__) == ("OneDnnLinear", "Int8Linear")
print(json.dumps(pipe(dialogues)))
"""
PUSH = """
import sys
from dmca_launcher import main
from transformers import AutoModel, pipeline
assert main(["export", "secret", "--model", sys.argv[1], "--push", "someone/public", "--private"]) == 1
assert main(["export", "exported", "--model", sys.argv[1], "--push", "someone/command"]) == 0
pipeline("dialogue-quad-extraction", model=sys.argv[1], dtype="float32").push_to_hub("someone/pipeline")
AutoModel.from_pretrained(sys.argv[1], dtype="float32").push_to_hub("someone/model")
"""
SHA = "a" * 40


class Hub(BaseHTTPRequestHandler):
    """The few routes of the Hub that uploading and downloading a model need."""

    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        body, host = self.rfile.read(int(self.headers["Content-Length"])), f"http://{self.headers['Host']}"
        if self.path == "/api/repos/create":
            self.reply({"url": "{}/{organization}/{name}".format(host, **json.loads(body))})
        elif "/preupload/" in self.path:
            files = json.loads(body)["files"]
            self.reply({"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]})
        elif match := re.match(r"/api/models/(.+)/commit/", self.path):
            files = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            self.server.repos[match[1]] = {file["path"]: base64.b64decode(file["content"]) for file in files}
            self.reply({"commitUrl": f"{host}/{match[1]}/commit/{SHA}", "commitOid": SHA})
        else:
            self.reply({})

    def do_GET(self):
        path = self.path.split("?")[0]
        file = re.match(r"/(.+)/resolve/\w+/(.+)", path)
        if file and (content := self.server.repos.get(file[1], {}).get(file[2])) is not None:
            self.reply(content, ETag=hashlib.sha1(content).hexdigest(), X_Repo_Commit=SHA)
        elif repo := re.fullmatch(r"/api/models/([^/]+/[^/]+)(/revision/\w+)?", path):
            files = [{"rfilename": name} for name in self.server.repos.get(repo[1], {})]
            self.reply({"id": repo[1], "sha": SHA, "private": False, "siblings": files})
        else:
            self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=SHA)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.repos = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def source(model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "source")
    (folder / "README.md").write_text("# A card\n")
    return folder


@pytest.fixture
def expected(trained):
    return pipeline("dialogue-quad-extraction", model=trained[0], processor=trained[1])(LABELLED)


def python(script, *args, cwd, **env):
    clean = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    env = clean | {"HF_HOME": str(cwd / "empty-cache"), **env}
    done = subprocess.run([sys.executable, "-c", script, *args], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def run_export(source, folder):
    return main(["export", str(folder), "--model", str(source)])


def test_an_export_works_offline_without_the_package(source, tmp_path, expected):
    run_export(source, tmp_path / "exported")
    shutil.rmtree(source)
    moved = (tmp_path / "exported").rename(tmp_path / "moved")
    assert (moved / "README.md").read_text() == "# A card\n"
    assert (
        json.loads(python(WITHOUT_THE_PACKAGE, moved, json.dumps(LABELLED), cwd=tmp_path, HF_HUB_OFFLINE="1"))
        == expected
    )


def test_the_installed_pipeline_replaces_a_folders_own(source, tmp_path, expected):
    run_export(source, tmp_path / "exported")
    pipe = pipeline(model=str(tmp_path / "exported"), trust_remote_code=True, dtype=torch.float32)
    assert type(pipe) is dmca.DialogueQuadExtractionPipeline
    assert pipe(LABELLED) == expected


def test_export_keeps_what_a_folder_holds(source, capsys):
    assert run_export(source, source) == 1
    assert "not an empty folder" in capsys.readouterr().err


def test_missing_weights_are_not_filled_at_random(source):
    weights = load_file(source / "model.safetensors")
    save_file({name: t.clone() for name, t in weights.items() if name != "head.word.weight"}, source / "new")
    (source / "new").replace(source / "model.safetensors")
    with pytest.raises(ValueError, match="lacks weights"):
        dmca.DMCAForQuadExtraction.from_pretrained(source)


def test_upload_and_reload(source, tmp_path, hub, expected):
    env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_DISABLE_XET": "1", "HF_TOKEN": "dummy"}
    python(PUSH, source, cwd=tmp_path, **env)
    assert "someone/public" not in hub.repos
    command, *others = (hub.repos[f"someone/{name}"] for name in ("command", "pipeline", "model"))
    assert {"README.md", "model.safetensors", "tokenizer.json", "pipeline_dmca.py"} <= command.keys()
    assert all(other.keys() == command.keys() for other in others)
    assert (
        json.loads(python(WITHOUT_THE_PACKAGE, "someone/model", json.dumps(LABELLED), cwd=tmp_path, **env)) == expected
    )
