"""TLS and proxies, against servers on loopback. These tests need an instance, as in GLOVEBOX_URL."""

import asyncio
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

from glovebox import AsyncClient, Client, GloveboxError, UnavailableError

NAME = "glovebox.example"


def relay(near, port, first=b""):
    with socket.create_connection(("127.0.0.1", port)) as far:
        far.sendall(first)
        while True:
            for sock in select.select([near, far], [], [])[0]:
                if not (data := sock.recv(1 << 16)):
                    return
                (far if sock is near else near).sendall(data)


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

    def test_another_host_is_reached_through_the_proxy(self):
        for scheme, line in (("https", f"CONNECT {NAME}:443 "), ("http", f"POST http://{NAME}/glovebox.v1")):
            with Client(f"{scheme}://{NAME}", ssl_context=self.trusting) as client:
                self.assertEqual(client.tasks.create().state, "active")
            self.assertRegex(self.proxied.pop().decode("latin-1"), f"(?s)^{line}.*Basic bWU6cEBzcw==")

    def test_an_absent_instance_is_reported(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            client = Client(f"http://127.0.0.1:{closed.getsockname()[1]}", retry_for=0)
            self.assertRaisesRegex(UnavailableError, "nothing answers.*make up", client.tasks.create)
