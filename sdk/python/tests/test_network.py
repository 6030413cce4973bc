"""TLS and proxies, against servers on loopback. These tests need an instance, as in GLOVEBOX_URL."""

import asyncio
import functools
import os
import select
import socket
import socketserver
import ssl
import subprocess
import tempfile
import threading
import unittest
from unittest import mock
from urllib.parse import urlsplit

from glovebox import AsyncClient, Client, GloveboxError, PermissionDeniedError, UnavailableError, _awaiting
from glovebox.v1 import WriteFileRequest

NAME = "glovebox.example"


def relay(near, port, first=b""):
    with socket.create_connection(("127.0.0.1", port)) as far:
        far.sendall(first)
        while True:
            for sock in select.select([near, far], [], [])[0]:
                if not (data := sock.recv(1 << 16)):
                    return
                (far if sock is near else near).sendall(data)


def answer_and_drain(answer, sock):
    sock.recv(1 << 16)
    sock.sendall(answer.encode())
    while sock.recv(1 << 16):
        pass


class Network(unittest.TestCase):
    @classmethod
    def serve(cls, handle):
        server = cls.enterClassContext(socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda sock, *_: handle(sock)))
        server.daemon_threads, server.handle_error = True, lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        cls.addClassCleanup(server.shutdown)
        return server.server_address[1]

    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
        names = ["-subj", "/CN=test", "-addext", f"subjectAltName=DNS:{NAME},IP:127.0.0.1"]
        subprocess.run(command.split() + names, cwd=folder, check=True, capture_output=True)
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain(f"{folder}/cert", f"{folder}/key")
        cls.serving = serving
        cls.trusting = ssl.create_default_context(cafile=f"{folder}/cert")
        api = urlsplit(os.environ["GLOVEBOX_URL"]).port

        def secure(sock):
            with serving.wrap_socket(sock, server_side=True) as inner:
                relay(inner, api)

        def proxy(sock):
            cls.proxied.append(head := sock.recv(1 << 16))
            if not head.startswith(b"CONNECT"):
                return relay(sock, api, head)
            sock.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            relay(sock, cls.tls_port)

        cls.tls_port, cls.proxy = cls.serve(secure), f"http://me:p%40ss@127.0.0.1:{cls.serve(proxy)}"

    def setUp(self):
        type(self).proxied = []
        self.enterContext(mock.patch.dict(os.environ, http_proxy=self.proxy, https_proxy=self.proxy, no_proxy=""))

    def test_tls_carries_much_in_both_directions_and_loopback_takes_no_proxy(self):
        url, data = f"https://127.0.0.1:{self.tls_port}", os.urandom(1 << 20)
        with Client(url, ssl_context=self.trusting) as client, client.sandboxes.create() as sandbox:
            sandbox.files.write("data", data)

            async def read():
                async with AsyncClient(url, ssl_context=self.trusting) as other:
                    return await (await other.sandboxes.connect(sandbox.id)).files.read("data")

            self.assertTrue(asyncio.run(read()) == data)
        self.assertEqual(self.proxied, [])

    def test_an_unknown_certificate_is_refused(self):
        client = Client(f"https://127.0.0.1:{self.tls_port}")
        self.assertRaisesRegex(GloveboxError, "not trusted.*SSL_CERT_FILE", client.tasks.create)

    def test_a_certificate_for_another_name_is_refused(self):
        client = Client("https://other.example", ssl_context=self.trusting)
        self.assertRaisesRegex(GloveboxError, "not trusted.*mismatch", client.tasks.create)

    def test_another_host_is_reached_through_the_proxy(self):
        for scheme, line in (("https", f"CONNECT {NAME}:443 "), ("http", f"POST http://{NAME}/glovebox.v1")):
            with Client(f"{scheme}://{NAME}", ssl_context=self.trusting) as client:
                self.assertEqual(client.tasks.create().state, "active")
            self.assertRegex(self.proxied.pop().decode("latin-1"), f"(?s)^{line}.*Basic bWU6cEBzcw==")

    def test_an_answer_that_is_not_the_apis_is_named(self):
        for status, code, says in (
            ("200 OK\r\ncontent-type: text/html", "unknown", "200 OK.*check GLOVEBOX_URL"),
            ("308 Moved\r\nlocation: https://glovebox.example/", "unknown", "308 Moved to 'https://glovebox.example/'"),
            ("404 Not Found", "unknown", "404 Not Found"),
            ("502 Bad Gateway", "unavailable", "502 Bad Gateway"),
        ):
            port = self.serve(functools.partial(answer_and_drain, f"HTTP/1.1 {status}\r\n\r\n"))
            with self.assertRaisesRegex(GloveboxError, f"other than Glovebox.*:{port} .{says}") as caught:
                Client(f"http://127.0.0.1:{port}", retry_for=0).tasks.create()
            self.assertEqual(caught.exception.code, code)

    def test_a_refusal_ends_an_upload_that_the_server_would_drain(self):
        def plain(sock):
            answer_and_drain("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 403 Forbidden\r\n\r\n", sock)

        def secure(sock):
            with self.serving.wrap_socket(sock, server_side=True) as inner:
                plain(inner)

        for scheme, handle in (("http", plain), ("https", secure)):
            client = Client(f"{scheme}://127.0.0.1:{self.serve(handle)}", ssl_context=self.trusting)
            pieces = (WriteFileRequest(data=bytes(1 << 18)) for _ in range(4000))
            self.assertRaises(PermissionDeniedError, client.api.files.write_file, pieces)
            self.assertIsNotNone(next(pieces, None))

    def test_a_kept_connection_that_the_server_has_closed_is_not_used(self):
        closed = threading.Semaphore(0)

        def answer_once(sock):
            sock.recv(1 << 16)
            sock.sendall(b"HTTP/1.1 200 OK\r\ncontent-type: application/proto\r\ncontent-length: 0\r\n\r\n")
            sock.shutdown(socket.SHUT_WR)
            closed.release()

        client = Client(f"http://127.0.0.1:{self.serve(answer_once)}", retry_for=0)
        for _ in range(2):
            self.assertEqual(client.approvals.approve("apr_1").id, "")
            closed.acquire()

    def test_a_socket_that_is_always_ready_lets_other_tasks_run(self):
        async def yields(transfer):
            other = asyncio.ensure_future(asyncio.sleep(0))
            await transfer()
            await transfer()
            return other.done()

        near, far = map(self.enterContext, socket.socketpair())
        self.assertTrue(asyncio.run(yields(lambda: _awaiting.send(near, b"x"))))
        self.assertTrue(asyncio.run(yields(lambda: _awaiting.receive(far, 1))))

    def test_an_absent_instance_is_reported(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            client = Client(f"http://127.0.0.1:{closed.getsockname()[1]}", retry_for=0)
            self.assertRaisesRegex(UnavailableError, "nothing answers.*make up", client.tasks.create)
