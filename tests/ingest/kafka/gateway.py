"""TLS and SASL in front of the mock broker, which has neither."""

import base64
import hashlib
import hmac
import socket
import socketserver
import struct
import threading
from contextlib import suppress

API_VERSIONS, SASL_HANDSHAKE, SASL_AUTHENTICATE = 18, 17, 36
AUTHENTICATION_FAILED = 58
PASSWORD = "opal-heron-42"
SALT, ROUNDS = b"salt", 4096


def read_frame(stream):
    size = stream.read(4)
    if len(size) < 4:
        raise ConnectionError
    return stream.read(int.from_bytes(size))


def sized(data, width=4):
    return len(data).to_bytes(width) + data


class Session(socketserver.StreamRequestHandler):
    """Answers the SASL requests itself, and passes the others on once the client is let in."""

    def setup(self):
        self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()
        self.admitted = not self.server.needs_password
        self.scram_start = None

    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.upstream) as upstream:
            replies = upstream.makefile("rb")
            while True:
                request = read_frame(self.rfile)
                key, version, correlation, name_size = struct.unpack_from(">hh4sh", request)
                body = request[10 + name_size :]
                if key == SASL_HANDSHAKE:
                    self.mechanism = body[2:]
                    reply = correlation + b"\0\0" + (1).to_bytes(4) + body
                elif key == SASL_AUTHENTICATE:
                    reply = correlation + self.authenticate(body[4:]) + (bytes(8) if version else b"")
                elif self.admitted or key == API_VERSIONS:
                    upstream.sendall(sized(request))
                    reply = read_frame(replies)
                    reply = with_sasl_versions(reply) if key == API_VERSIONS else reply
                else:
                    return
                self.wfile.write(sized(reply))

    def authenticate(self, token):
        if self.mechanism == b"PLAIN":
            self.admitted = token.split(b"\0")[-1] == PASSWORD.encode()
            answer = b"" if self.admitted else None
        else:
            answer = self.scram(token)
        if answer is None:
            return AUTHENTICATION_FAILED.to_bytes(2) + sized(b"Invalid username or password", 2) + sized(b"")
        return b"\0\0" + sized(b"", 2) + sized(answer)

    def scram(self, token):
        """The server's side of SCRAM-SHA-256 (RFC 5802)."""
        if self.scram_start is None:
            challenge = b"r=%sserver,s=%s,i=%d" % (token.split(b",r=")[1], base64.b64encode(SALT), ROUNDS)
            self.scram_start = token.removeprefix(b"n,,") + b"," + challenge
            return challenge
        final, proof = token.split(b",p=")
        exchange = self.scram_start + b"," + final
        salted = hashlib.pbkdf2_hmac("sha256", PASSWORD.encode(), SALT, ROUNDS)
        client_key, server_key = (hmac.digest(salted, name, "sha256") for name in (b"Client Key", b"Server Key"))
        signature = hmac.digest(hashlib.sha256(client_key).digest(), exchange, "sha256")
        self.admitted = base64.b64decode(proof) == bytes(a ^ b for a, b in zip(client_key, signature, strict=True))
        return b"v=" + base64.b64encode(hmac.digest(server_key, exchange, "sha256")) if self.admitted else None


def with_sasl_versions(reply):
    count = int.from_bytes(reply[6:10])
    added = struct.pack(">6h", SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 1)
    return reply[:6] + (count + 2).to_bytes(4) + added + reply[10:]


class Gateway(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, broker, tls, needs_password):
        super().__init__(("127.0.0.1", 0), Session)
        host, port = broker.servers.split(":")
        self.upstream, self.tls, self.needs_password = (host, int(port)), tls, needs_password
        broker.advertise(*self.server_address)
        broker.servers = "{}:{}".format(*self.server_address)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Refused handshakes are what the tests are after."""
