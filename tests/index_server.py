"""A package index on loopback."""

import base64
import hashlib
import io
import json
import select
import socket
import tarfile
import textwrap
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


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


class _Server(ThreadingHTTPServer):
    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.requests = []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)


class Index(_Server):
    def __init__(self, tls=None):
        self.files = {}
        self.listed = {}
        self.password = None
        self.status = 200
        # The statuses of the next answers, after which `status` holds.
        self.hiccups = []
        # How many more downloads break off in the middle.
        self.cut_short = 0
        # Whether it calls a .tar.gz compressed in transit, as some servers do.
        self.labels_gzip = False
        # The last part of a path, and the URL where it has moved.
        self.moved = {}
        self.logins = []
        super().__init__(_Handler, tls)
        self.url = f"{'https' if tls else 'http'}://{self.address}/simple"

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


class _Quiet(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass


class _Handler(_Quiet):
    def do_GET(self):
        index = self.server
        index.requests.append(self.path)
        index.logins.append(self.headers.get("Authorization"))
        name = urlsplit(self.path).path.strip("/").rpartition("/")[2]
        expected = index.password and base64.b64encode(f"user:{index.password}".encode()).decode()
        status = index.hiccups.pop(0) if index.hiccups else index.status
        if expected and self.headers.get("Authorization") != f"Basic {expected}":
            self.send_error(401)
        elif status != 200:
            self.send_error(status)
        elif name in index.moved:
            self.send_response(302)
            self.send_header("Location", index.moved[name])
            self.end_headers()
        elif name in index.files:
            cut_short, index.cut_short = index.cut_short > 0, max(index.cut_short - 1, 0)
            self._send(index.files[name], "application/octet-stream", cut_short)
        elif name in index.listed:
            page = {
                "meta": {"api-version": "1.1"},
                "name": name,
                "files": index.listed[name],
                "versions": [],
            }
            self._send(json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")
        elif name == "links":
            # As a web server lists a folder.
            links = (f'<a href="/files/{file}">{file[:9]}..&gt;</a>' for file in index.files)
            self._send("".join(links).encode(), "text/html")
        else:
            self.send_error(404)

    do_HEAD = do_GET

    def _send(self, body, kind, cut_short=False):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        if body.startswith(b"\x1f\x8b") and self.server.labels_gzip:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if cut_short else body)


class Tunnel(_Server):
    """A proxy for https that leads every connection to one index."""

    def __init__(self, index):
        self.index = index
        self.status = 200
        super().__init__(_TunnelHandler)


class _TunnelHandler(_Quiet):
    def do_CONNECT(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.end_headers()
        if self.server.status != 200:
            return
        with socket.create_connection(self.server.index.server_address) as far:
            other_end = {far: self.connection, self.connection: far}
            while ready := select.select(list(other_end), [], [], 10)[0]:
                if not (data := ready[0].recv(1 << 16)):
                    break
                other_end[ready[0]].sendall(data)
