import os
import re
from pathlib import Path

import pytest

from tests.stack.certificates import Authority
from tests.support.commands import villus
from villus.core.errors import InputError
from villus.runtime.settings import Settings

TLS = {"tls_cert_file": __file__, "tls_key_file": __file__}


@pytest.mark.parametrize(
    "listen", ["0.0.0.0:1", "[::]:1", "192.0.2.7:1", "example.org:1", "127.0.0.1.example.org:1"]
)
@pytest.mark.parametrize(
    "partly", [{}, TLS, {"oidc_issuer": "https://issuer.invalid", "oidc_audience": "a"}]
)
def test_beyond_loopback_needs_both_tls_and_authentication(listen, partly, tmp_path):
    with pytest.raises(InputError, match="beyond loopback"):
        Settings.from_environment({"listen": listen, **partly})
    assert Settings.from_environment(
        {"listen": listen, **TLS, "client_ca_file": Authority(tmp_path).ca_file}
    )


def test_the_command_refuses_before_it_binds_anything(monkeypatch):
    monkeypatch.setattr("villus.cli.serve.Host", lambda _: pytest.fail("it went on to bind"))
    assert "beyond loopback" in villus("serve", "--listen", "0.0.0.0:1").refusal()


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("VILLUS_KAFKA_SERVER", "hunter2", "VILLUS_KAFKA_SERVER: there is no such setting"),
        ("VILLUS_S3_CA_FILE", __file__, "VILLUS_S3_CA_FILE is no readable PEM"),
        ("VILLUS_MAX_TRIES", "hunter2", "VILLUS_MAX_TRIES"),
        ("VILLUS_KAFKA_PASSWORD", "hunter2", "set both VILLUS_KAFKA_USERNAME"),
        ("VILLUS_KAFKA_SERVERS", "hunter2", "must share a store"),
    ],
)
def test_a_bad_setting_is_named_but_not_quoted(name, value, words, monkeypatch):
    monkeypatch.setitem(os.environ, name, value)
    with pytest.raises(InputError, match=words) as raised:
        Settings.from_environment()
    assert value not in str(raised.value)


def test_the_docs_list_every_setting_and_no_other():
    page = (Path(__file__).parents[2] / "docs/operating.md").read_text()
    documented = {name.lower() for name in re.findall(r"VILLUS_([A-Z0-9_]+)", page)}
    assert documented == set(Settings.model_fields)
