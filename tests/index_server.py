"""A package index on loopback."""

import base64
import hashlib
import io
import json
import tarfile
import textwrap
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def sdist(version, files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            content = textwrap.dedent(text).encode()
            member = tarfile.TarInfo(f"vllm-{version}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def wheel(name, version, files=None, requires=()):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    members = {
        **(files or {}),
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {r}\n" for r in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member, text in members.items():
            archive.writestr(member, textwrap.dedent(text))
    return buffer.getvalue()


class Index(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.files = {}
        self.listed = {}
        self.requests = []
        self.password = None
        self.status = 200
        self.cut_short = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, filename, content, uploaded="2026-08-26T10:00:00Z"):
        self.files[filename] = content
        entry = {
            "filename": filename,
            "url": f"../../files/{filename}",
            "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
            "size": len(content),
        }
        if uploaded:
            entry["upload-time"] = uploaded
        self.listed.setdefault(filename.split("-")[0].replace("_", "-"), []).append(entry)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        index.requests.append(self.path)
        name = self.path.strip("/").rpartition("/")[2]
        expected = index.password and base64.b64encode(f"user:{index.password}".encode()).decode()
        if expected and self.headers.get("Authorization") != f"Basic {expected}":
            self.send_error(401)
        elif index.status != 200:
            self.send_error(index.status)
        elif name in index.files:
            self._send(index.files[name], "application/octet-stream", index.cut_short)
        elif name in index.listed:
            page = {
                "meta": {"api-version": "1.1"},
                "name": name,
                "files": index.listed[name],
                "versions": [],
            }
            self._send(json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")
        else:
            self.send_error(404)

    do_HEAD = do_GET

    def _send(self, body, kind, cut_short=False):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if cut_short else body)

    def log_message(self, *args):
        pass
