"""A plant's MES: it takes webhooks on loopback, and checks them with the reference library."""

import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + b64encode(b"a key that only the tests ever use").decode()


class Receiver:
    """It holds its port from the start, and refuses connections until `open`."""

    def __init__(self, answer=lambda event: 204, headers=None):
        self.posts = []
        """(webhook-id, CloudEvent, the status that it got)."""
        posts = self.posts

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                event = Webhook(SECRET).verify(body, dict(self.headers))
                assert self.headers["content-type"] == "application/cloudevents+json"
                status = answer(event)
                posts.append((self.headers["webhook-id"], event, status))
                self.send_response(status)
                for name, value in (headers or {}).items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.request_queue_size = 64
        self._server.server_bind()
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.05])
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/events"

    def open(self):
        self._server.server_activate()
        self._thread.start()
        return self

    def close(self):
        if self._thread.is_alive():
            self._server.shutdown()
        self._server.server_close()

    def taken(self):
        """The ids of the CloudEvents, in order."""
        return [event["id"] for _, event, status in self.posts if status < 300]
