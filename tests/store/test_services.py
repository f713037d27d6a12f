"""Chat services and pagers, as loopback servers that enforce each one's published limits."""

import http.client
import json
import socket
import sys

import pytest
import urllib3.connection
from store.reports import report, run, with_psi

from driftgauge import InputError

TEAMS_PATH = "workflows/0a1b/triggers/manual/paths/invoke?api-version=1&sp=%2Frun&sv=1.0&sig=s3-c"
DISCORD = f"https://discord.com/api/webhooks/{'1' * 18}/{'t' * 68}"
SLACK = "https://hooks.slack.com/services/T0000/B0000/XXXXXXXX"
PAGERDUTY = f"pagerduty://{'k' * 32}@unused"


# Each gives the text that a reader would see, or None where the service would show nothing.
def teams(body):
    cards = [
        each["content"]
        for each in body.get("attachments", [])
        if each["contentType"] == "application/vnd.microsoft.card.adaptive"
    ]
    if body.get("type") == "message" and cards and len(json.dumps(body)) <= 28_000:
        return "\n".join(block.get("text", "") for block in cards[0]["body"])
    return None


def discord(body):
    return body["content"] if 0 < len(body.get("content", "")) <= 2000 else None


def google_chat(body):
    known = body.keys() <= {"text", "cardsV2", "thread"}
    return body["text"] if known and len(body["text"].encode()) <= 32_000 else None


def slack(body):
    text = "".join(part.get("text", "") for part in [body, *body.get("attachments", [])])
    return text if 0 < len(text) <= 40_000 else None


CHATS = {
    "logic app": (f"https://prod-1.westus.logic.azure.com:443/{TEAMS_PATH}", teams),
    "power platform": (
        "https://default0a.1b.environment.api.powerplatform.com:443"
        f"/powerautomate/automations/direct/{TEAMS_PATH}",
        teams,
    ),
    "discord": (DISCORD, discord),
    "google chat": (
        "https://chat.googleapis.com/v1/spaces/AAA/messages?key=k&token=t",
        google_chat,
    ),
    "slack": (SLACK, slack),
}


@pytest.fixture(autouse=True)
def https_goes_to_the_receiver(receiver, monkeypatch):
    def connect(connection):
        connection.sock = socket.create_connection(("127.0.0.1", receiver.server_port))
        connection.is_verified = True

    monkeypatch.setattr(http.client.HTTPSConnection, "connect", connect)
    monkeypatch.setattr(urllib3.connection.HTTPSConnection, "connect", connect)


def channel(receiver, read):
    """The texts that a chat service shows."""
    shown = []

    def answer(_, body):
        if text := read(body):
            shown.append(text)
        return 202 if read is teams else 200 if text else 400

    receiver.answer, receiver.reply = answer, b"ok"
    return shown


def alerts(week, names):
    return report(week, others=dict.fromkeys(names, "ALERT"))


@pytest.mark.parametrize("service", CHATS)
@pytest.mark.parametrize(
    ("count", "stem"), [(1, "age"), (14, "balance"), pytest.param(300, "温_*" * 900, id="long")]
)
def test_a_chat_webhook_shows_the_alert(sqlite_store, receiver, service, count, stem):
    url, read = CHATS[service]
    shown, names = channel(receiver, read), [f"{number}{stem}" for number in range(count)]
    assert run(alerts(0, names), sqlite_store, url).undelivered == []
    assert run(report(1), sqlite_store, url).undelivered == []
    opened, resolved = shown
    assert "opened" in opened
    assert "resolved" in resolved
    assert count > 14 or all(name in opened for name in names)
    assert {headers["Host"].split(":")[0] for _, headers, _ in receiver.attempts} == {
        url.split("/")[2].split(":")[0]
    }


@pytest.mark.parametrize("service", CHATS)
def test_a_chat_service_that_is_busy_is_tried_again(sqlite_store, receiver, service):
    url, read = CHATS[service]
    shown, answer = channel(receiver, read), receiver.answer
    receiver.answer = lambda *request: 429 if len(receiver.attempts) == 1 else answer(*request)
    assert run(report(0, "ALERT"), sqlite_store, url).undelivered == []
    assert len(shown) == 1


@pytest.mark.parametrize("service", CHATS)
def test_without_apprise_no_alert_is_lost(sqlite_store, receiver, monkeypatch, service):
    monkeypatch.setitem(sys.modules, "apprise", None)
    url, read = CHATS[service]
    shown = channel(receiver, read)
    if url == SLACK:
        run(report(0, "ALERT"), sqlite_store, url)
        assert "income is ALERT" in shown[0]
    else:
        with pytest.raises(InputError, match=r"driftgauge\[notify\]"):
            run(report(0), sqlite_store, url)


@pytest.mark.parametrize("start", ["ptb.discord.com/api", "discord.com/api/v10"])
def test_discord_s_other_spellings_of_a_webhook_arrive(receiver, start):
    shown = channel(receiver, discord)
    run(report(0, "ALERT"), None, DISCORD.replace("discord.com/api", start))
    assert "income is ALERT" in shown[0]


def test_a_name_cannot_call_the_whole_channel(receiver):
    shown = channel(receiver, slack)
    run(alerts(0, ["<!channel>"]), None, SLACK)
    assert "<!channel>" not in shown[0]


def pagerduty(incidents, _, body):
    key = body.get("dedup_key", f"random {len(incidents)}")
    if len(body["routing_key"]) != 32 or len(key) > 255:
        return 400
    if body["event_action"] == "resolve":
        incidents.pop(key, None)
    elif len(body["payload"]["summary"]) <= 1024:
        incidents[key] = body["payload"]["summary"]
    else:
        return 400
    return 202


def opsgenie(incidents, path, body):
    if path.endswith("/close?identifierType=alias"):
        incidents.pop(path.split("/")[-2], None)
    elif path.endswith("/v2/alerts") and len(body["message"]) <= 130:
        incidents[body.get("alias", f"random {len(incidents)}")] = body["message"]
    else:
        return 422
    return 202


def splunk(incidents, _, body):
    if body["message_type"] == "RECOVERY":
        incidents.pop(body["entity_id"], None)
    else:
        incidents[body["entity_id"]] = body["state_message"]
    return 200


@pytest.mark.parametrize(
    ("url", "service"),
    [
        (PAGERDUTY, pagerduty),
        (f"{PAGERDUTY}?region=eu&dedup=mine", pagerduty),
        ("opsgenie://key", opsgenie),
        ("jira://key?region=eu", opsgenie),
        ("splunk://route@key", splunk),
    ],
)
def test_a_pager_resolves_the_incident_that_it_opened(tmp_path, receiver, url, service):
    incidents = {}
    receiver.answer = lambda *request: service(incidents, *request)
    receiver.reply = b'{"requestId": "1"}'
    store, other = str(tmp_path / "runs.db"), str(tmp_path / "other.db")
    names = [f"feature {number} {'x' * 100 * number}" for number in range(14)]
    steps = [
        (alerts(0, names), store, 14),
        (with_psi(1, 0.46), store, 1),
        (with_psi(2, 2.8), store, 1),
        (with_psi(2, 0.46), other, 2),
        (report(3), store, 1),
        (report(3), other, 0),
    ]
    for result, where, still_open in steps:
        assert run(result, where, url).undelivered == []
        assert len(incidents) == still_open
        assert still_open > 2 or all("income" in text for text in incidents.values())
    if service is opsgenie:
        assert {headers["Authorization"] for _, headers, _ in receiver.attempts} == {"GenieKey key"}
