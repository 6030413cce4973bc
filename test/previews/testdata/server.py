"""A dev server in small: it checks Host and Origin, and has a page, a WebSocket and a stream of events."""

import base64
import hashlib
import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

PORT = int(sys.argv[1])
PAGE = b"""<title>Dev</title><link rel=icon href="data:,"><p id=out>loading</p><script>
const socket = new WebSocket(`${location.protocol.replace("http", "ws")}//${location.host}/socket`);
socket.onopen = () => socket.send("hello");
socket.onmessage = (message) => { out.textContent = message.data; out.className = "done"; };
socket.onerror = () => { out.textContent = "no socket"; out.className = "done"; };
</script>"""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        with Path("requests").open("a") as log:
            log.write(f"{self.requestline}\n{self.headers}")

    def answer(self, body, status=200, headers=()):
        self.send_response(status)
        for header in [*headers, ("Content-Length", len(body))]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        url = urlsplit(self.path)
        own = f"localhost:{PORT}"
        if self.headers["Host"] != own or self.headers.get("Origin", "http://" + own) != "http://" + own:
            self.answer(b"blocked by the dev server", 421)
        elif url.path == "/":
            self.answer(PAGE, headers=[("Content-Type", "text/html")])
        elif url.path == "/socket":
            self.socket()
        elif url.path == "/events":
            self.events()
        elif url.path == "/headers":
            self.answer(b"", headers=parse_qsl(url.query))
        elif url.path == "/redirect":
            self.answer(b"", 302, parse_qsl(url.query))
        elif url.path == "/hints":
            self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nSet-Cookie: a=1; Domain=previews.localhost\r\n\r\n")
            self.answer(b"")
        elif url.path == "/garbage":
            self.wfile.write(b"this is no HTTP\r\n\r\n")
        else:
            seen = {"path": self.path, "headers": dict(self.headers), "peer": self.client_address[1]}
            self.answer(json.dumps(seen).encode(), headers=[("Access-Control-Allow-Origin", "*")])

    def do_POST(self):
        if self.path == "/early":
            self.close_connection = True
            self.answer(b"too large", 413)
            return
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(hashlib.sha256(body).hexdigest().encode())

    def events(self):
        """Sends one event, and another once there is an input."""
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.chunk(b"data: first\n\n")
        while not (inputs := b"".join(path.read_bytes() for path in Path("/inputs").glob("next"))):
            time.sleep(0.02)
        self.chunk(b"data: " + inputs + b"\n\n")
        self.chunk(b"")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def socket(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Connection", "Upgrade")
        self.send_header("Upgrade", "websocket")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        self.end_headers()
        self.close_connection = True
        while len(head := self.rfile.read(6)) == 6 and head[0] == 0x81:
            text = b"echo " + bytes(byte ^ head[2 + i % 4] for i, byte in enumerate(self.rfile.read(head[1] & 127)))
            self.wfile.write(bytes([0x81, len(text)]) + text)


ThreadingHTTPServer.request_queue_size = 128
server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
print("ready", flush=True)
server.serve_forever()
