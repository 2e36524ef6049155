import base64
import os

import pytest
from websockets.exceptions import InvalidStatus

from bhava import BhavaError
from bhava.server.run import check_exposure

TOKEN = "s3cret/+ä"
BEARER = {"Authorization": f"Bearer {TOKEN}".encode()}
END = '{"type": "end"}'


def refusal(client, **settings):
    with pytest.raises(InvalidStatus) as caught:
        client.connect(**settings).__enter__()
    return caught.value.response.status_code


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_other_addresses_need_a_token(host):
    with pytest.raises(BhavaError, match="BHAVA_TOKEN"):
        check_exposure(host, None)
    check_exposure(host, TOKEN)


def test_the_command_refuses_before_it_listens(run_cli):
    done = run_cli(
        "serve", "--host", "0.0.0.0", "--port", 0, env={**os.environ, "BHAVA_TOKEN": " "}, timeout=60
    )
    assert done.returncode == 2
    assert "BHAVA_TOKEN" in done.stderr


def test_a_taken_port_is_named(run_cli, client):
    done = run_cli("serve", "--port", client.port, timeout=60)
    assert done.returncode == 2
    assert f"port {client.port}: Address already in use" in done.stderr


def test_the_token_guards_all_but_health_and_the_page(serve_command, clip):
    _, client = serve_command(BHAVA_TOKEN=TOKEN)
    for path in ("/", "/healthz", "/static/main.js"):
        assert client.get(path).status_code == 200
    for path in ("/v1/model", "/metrics", "/openapi.json", "/docs"):
        assert client.get(path).headers["www-authenticate"] == "Bearer"
        assert client.get(path, headers={"Authorization": "Bearer s3cret"}).status_code == 401
        assert client.get(path, headers=BEARER).status_code == 200
    for path in ("/v1/predict", "/v1/explain", "/v1/enroll", "/view"):
        assert client.upload(path, clip).json()["code"] == "unauthorized"
    assert client.get("/static/%2e%2e/app.py").status_code == 404
    assert client.upload("/v1/predict", clip, headers=BEARER).json()["status"] == "ok"


def test_a_stream_takes_the_token_in_a_header_or_a_subprotocol(serve):
    client = serve(token="s3cret/+?")
    offer = "bearer." + base64.urlsafe_b64encode(b"s3cret/+?").decode().rstrip("=")
    assert refusal(client) == refusal(client, subprotocols=["bhava", offer[:-1]]) == 401
    assert client.stream([END], additional_headers={"Authorization": "Bearer s3cret/+?"}) == ([], 1000)
    assert client.stream([END], subprotocols=["bhava", offer]) == ([], 1000)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("LOCALHOST", 200),
        ("[::1]:8000", 200),
        ("site.example", 403),
        ("localhost.site.example", 403),
        ("127.0.0.1.site.example", 403),
        ("site.example@localhost", 403),
        ("192.0.2.1", 403),
        ("[", 403),
    ],
)
def test_the_host_header_is_checked(client, host, status):
    assert client.get("/v1/model", headers={"Host": host}).status_code == status


def test_a_shared_service_answers_to_addresses_and_its_own_names(serve):
    client = serve(token=TOKEN, hosts=["Bhava.example"])
    hosts = "192.0.2.1:8000", "bhava.example", "site.example"
    assert [client.get("/v1/model", headers={"Host": host, **BEARER}).status_code for host in hosts] == [
        200,
        200,
        403,
    ]


@pytest.mark.parametrize("origin", ["https://site.example", "null", "http://127.0.0.1:1", ""])
def test_another_origin_is_refused(client, clip, origin):
    assert client.upload("/v1/predict", clip, headers={"Origin": origin}).json()["code"] == "forbidden"
    assert refusal(client, additional_headers={"Origin": origin}) == 403


def test_the_pages_own_origin_is_let_in_but_cannot_be_framed(client):
    response = client.get("/", headers={"Origin": f"http://127.0.0.1:{client.port}"})
    assert response.status_code == 200
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
