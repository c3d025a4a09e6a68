"""A webhook and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler, ThreadingTCPServer

SECRET = "s3cret-of-the-url"


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.may_answer.wait()
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(f"You asked for {self.path}".encode())

    def log_message(self, *line):
        pass


class Mailbox(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(email.message_from_bytes(text, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


URLS = {
    Webhook: f"json://127.0.0.1:{{}}/{SECRET}",
    Mailbox: f"mailto://127.0.0.1:{{}}?smtp=127.0.0.1&from=opt@example.com&to={SECRET}@example.com",
}


@contextmanager
def receiving(handler):
    with ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.received, server.status, server.may_answer = [], 200, threading.Event()
        server.url = URLS[handler].format(server.server_address[1])
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()
