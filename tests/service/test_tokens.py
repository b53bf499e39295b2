"""OIDC bearer tokens, from an issuer on loopback."""

import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.service.support import start
from tests.stack.certificates import Authority
from villus.client import Client, Credentials
from villus.core.errors import DeniedError, NotFoundError, UnauthenticatedError

KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))


class Issuer(BaseHTTPRequestHandler):
    def do_GET(self):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
        documents = {
            "/.well-known/openid-configuration": {
                "jwks_uri": f"https://{self.headers['Host']}/keys"
            },
            "/keys": {"keys": [key | {"kid": "1"}]},
        }
        body = json.dumps(documents[self.path]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module", params=["server", "stack"])
def connect(request, make_deployment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("issuer")
    authority, tls = Authority(folder), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*authority.server())
    server = HTTPServer(("127.0.0.1", 0), Issuer)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"https://127.0.0.1:{server.server_port}"
    oidc = {"oidc_issuer": url, "oidc_audience": "villus", "oidc_ca_file": authority.ca_file}
    deployment = make_deployment(request.param, client_ca_file="", **oidc).start()

    def client(service="cases", key=KEY, algorithm="RS256", kid="1", **changes):
        claims = {"iss": url, "aud": "villus", "sub": "lab", "exp": time.time() + 600}
        claims |= {"tenant": "north", "roles": ["submit"]} | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        (folder / "token").write_text(jwt.encode(claims, key, algorithm, {"kid": kid}) + "\n")
        token_file = folder / "token" if kid else None
        credentials = Credentials(deployment.authority.ca_file, token_file=token_file)
        return Client(deployment.services[service].address, credentials)

    yield client
    deployment.stop()
    server.shutdown()


def test_a_token_gives_its_tenant_and_roles(connect, slides):
    with connect() as client:
        case_id, name = start(client, slides["ee"])
        assert client.result(name).label == "ee"
        with pytest.raises(DeniedError):
            client.erase(case_id)
    with connect(tenant="south", roles="review admin") as client, pytest.raises(NotFoundError):
        client.erase(case_id)


@pytest.mark.parametrize(
    "fault",
    [
        {"kid": ""},
        {"kid": "unknown"},
        {"key": OTHER_KEY},
        {"key": None, "algorithm": "none"},
        {"key": "a shared secret of thirty-two bytes", "algorithm": "HS256"},
        {"exp": 1},
        {"exp": None},
        {"aud": "another"},
        {"iss": "https://127.0.0.1:1"},
        {"tenant": None},
        {"tenant": ["north", "south"]},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_every_service_refuses_a_bad_token(fault, connect, mucosa):
    calls = {
        "cases": lambda client: list(client.cases()),
        "tiling": lambda client: client.inspect_slide("0" * 32),
        "inference": lambda client: client.classify_tiles([mucosa], 1.0),
    }
    for service, call in calls.items():
        with connect(service, **fault) as client, pytest.raises(UnauthenticatedError):
            call(client)
