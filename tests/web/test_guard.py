"""The guards, through a real server on loopback."""

import json

import httpx
import pytest
from fastapi import Request
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel
from serving import serving

from softassay.errors import InputError
from softassay.web.access import TOKEN_VARIABLE, Access
from softassay.web.faults import Refusal
from softassay.web.guard import guarded_app
from softassay.web.hosting import listen
from softassay.web.limits import Allowances, Limits, check_nesting

TOKEN = "a-token-of-some-length"
JSON = {"content-type": "application/json"}


class Reading(BaseModel):
    value: float


def example(access, **limits):
    limits = Limits(body_bytes=1000, upload_bytes=5000, **limits)
    app = guarded_app("example", access, limits, public=("/health",), uploads=("/files/",))
    app.get("/")(lambda: "page")
    app.get("/health")(lambda: "well")
    app.get("/broken")(lambda: 1 / 0)

    @app.post("/readings")
    def post(reading: Reading):
        if reading.value < 0:
            raise InputError("web.missing", place="sign")
        return reading

    @app.put("/files/one")
    async def put(request: Request):
        return len(await request.body())

    return app


@pytest.fixture(scope="module")
def client():
    with serving(example(Access())) as address, httpx.Client(base_url=address, timeout=60) as client:
        yield client


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def test_any_other_address_needs_a_long_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    for host in ("0.0.0.0", "", "::", "plant-pc"):
        with pytest.raises(InputError, match="needs a token"):
            Access.from_environment(host)
    assert Access.from_environment("[::1]").token is None
    monkeypatch.setenv(TOKEN_VARIABLE, "1234")
    with pytest.raises(InputError, match="at least 16"):
        Access.from_environment("0.0.0.0")
    monkeypatch.setenv(TOKEN_VARIABLE, f"{TOKEN} ")
    assert Access.from_environment("0.0.0.0").is_token(TOKEN)
    assert TOKEN not in repr(Access.from_environment())


def test_a_program_brings_the_token_and_a_browser_signs_in():
    with (
        serving(example(Access(token=TOKEN))) as address,
        httpx.Client(base_url=address, timeout=60) as client,
    ):
        assert refusal(client.get("/")) == (401, "web.unauthorised")
        assert client.get("/openapi.json").status_code == 401
        assert client.get("/", headers={"authorization": f"Bearer {TOKEN}x"}).status_code == 401
        assert client.get("/", headers={"authorization": f"Bearer {TOKEN}"}).json() == "page"
        assert client.get("/health").json() == "well"
        assert "sign-in.js" in client.get("/", headers={"accept": "text/html"}).text
        assert client.post("/sign-in", json={"token": "令牌"}).status_code == 401
        cookie = client.post("/sign-in", json={"token": TOKEN}).headers["set-cookie"]
        assert TOKEN not in cookie and "HttpOnly" in cookie and "SameSite=lax" in cookie
        assert client.get("/").json() == "page"


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1.example:80", "["])
def test_another_name_for_this_computer_is_refused(client, host):
    assert refusal(client.get("/", headers={"host": host})) == (403, "web.wrong_host")
    assert client.get("/", headers={"host": "localhost:1"}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_a_page_on_another_site_cannot_post(client, headers):
    assert refusal(client.post("/readings", json={"value": 1}, headers=headers)) == (403, "web.another_site")
    own = {"origin": str(client.base_url).rstrip("/")}
    assert client.post("/readings", json={"value": 1}, headers=own).status_code == 200


@pytest.mark.parametrize("headers", [JSON, {"content-type": "text/plain"}])
def test_size_is_limited_whether_stated_or_chunked(client, headers):
    for content in (b" " * 1001, iter([b" " * 600] * 2)):
        assert refusal(client.post("/readings", content=content, headers=headers)) == (413, "web.too_large")
    assert client.put("/files/one", content=iter([b" " * 2500] * 2), headers=headers).json() == 5000
    assert client.put("/files/one", content=iter([b" " * 2501] * 2), headers=headers).status_code == 413


def depth(value):
    parts = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, parts), default=0) if isinstance(value, dict | list) else 0


TEXTS = st.text('[]{}"\\a测')


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=10))
def test_nesting_is_measured_as_a_parser_would(value):
    body = json.dumps([value], ensure_ascii=False).encode()
    check_nesting(body, depth(value) + 1)
    with pytest.raises(Refusal):
        check_nesting(body, depth(value))


def test_faults_are_worded_in_the_language_of_the_request(client):
    bodies = {
        b"[" * 33: (400, "web.too_deep"),
        b"{": (422, "web.not_json"),
        b"{}": (422, "web.missing"),
        b'{"value": "\\ud800"}': (422, "web.invalid"),
        b'{"value": -1}': (422, "web.missing"),
        b'"\xb2\xe2"': (400, "web.unreadable"),
    }
    for body, expected in bodies.items():
        assert refusal(client.post("/readings", content=body, headers=JSON)) == expected
    assert refusal(client.post("/readings", content=b"{}")) == (422, "web.not_sent_as_json")
    assert refusal(client.delete("/readings")) == (405, "web.wrong_method")
    chinese = {"accept-language": "de, zh-CN;q=0.9, en;q=0.8"}
    assert "不存在" in client.get("/docs", headers=chinese).text.encode().decode("unicode_escape")
    assert "nothing at /docs" in client.get("/docs?lang=en", headers=chinese).text
    assert refusal(client.get("/broken")) == (500, "web.own_fault")


def test_the_allowance_refills_and_is_each_clients_own():
    now = [0.0]
    allowances = Allowances(Limits(requests_per_second=10, burst=3), lambda: now[0])
    for _ in range(3):
        allowances.spend("a")
    with pytest.raises(Refusal):
        allowances.spend("a")
    allowances.spend("b")
    now[0] += 0.11
    allowances.spend("a")
    with serving(example(Access(), requests_per_second=0.001, burst=2)) as address:
        assert [httpx.get(address, timeout=60).status_code for _ in range(3)] == [200, 200, 429]


def test_shared_files_and_words_are_served_under_a_strict_policy(client):
    script = client.get("/static/words.js")
    assert script.headers["content-type"].startswith("text/javascript")
    assert "script-src 'self';" in script.headers["content-security-policy"]
    assert (
        client.get("/static/words.js", headers={"if-none-match": script.headers["etag"]}).status_code == 304
    )
    assert "max-age" in client.get("/static/plotly.min.js").headers["cache-control"]
    assert client.get("/static/words.json?area=web&lang=zh").json()["words"]["web"]["sign_in"] == "登录"
    assert client.get("/static/words.json?area=../en/web").status_code == 404


def test_a_port_in_use_is_the_users_to_mend():
    with listen(Access(), 0) as taken, pytest.raises(InputError, match="is in use"):
        listen(Access(), taken.getsockname()[1])
