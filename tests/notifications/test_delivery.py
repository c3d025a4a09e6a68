"""Messages reach real servers on loopback, and a destination's URL reaches nothing else."""

import io
import zipfile
from datetime import timedelta

import pytest
from django.core import serializers
from django.urls import reverse
from django.utils import timezone

from optserver.client import Client
from optserver.core.errors import InputError
from optserver.notifications import apprise_call, delivery, destinations, subscriptions
from optserver.runs import lifecycle
from optserver.runs.models import Destination, Notification
from optserver.transfer import archive_export
from tests.api.conftest import Caller
from tests.making import write_problem
from tests.notifications.receivers import SECRET, Mailbox, Webhook, receiving
from tests.servers import wait_for


def send_what_is_due():
    for notification in delivery.find_due():
        if delivery.claim(notification):
            delivery.deliver(notification)


def test_a_refused_message_is_tried_again_and_the_url_is_shown_nowhere(
    make_project, team, owner, admin_user, admin_client, capfd, caplog, settings
):
    api, project, shown = Caller(admin_user), make_project(), []
    with receiving(Webhook) as hook:
        route = f"teams/{team.pk}/destinations"
        for name, url in [("Hook", f"nothing://{SECRET}"), (hook.url, hook.url), ("Hook", [hook.url])]:
            shown.append(api(f"POST {route}", {"name": name, "url": url}, status=422))
        shown.append(added := api(f"POST {route}", {"name": "Hook", "url": hook.url}))
        chosen = Caller(owner)(f"PUT projects/{project.pk}/notifications", {"notify": [{"destination": added["id"]}]})
        assert chosen["notify"][0]["occasions"] == ["ends", "fails", "stalls", "waits"]
        lifecycle.stop(run := lifecycle.start(project, owner, name="@everyone <!here> CL@0.8"), owner)

        hook.status = 500
        for _ in range(2):
            send_what_is_due()
        [listed] = api(f"GET {route}")["items"]
        assert (len(hook.received), listed["is_sending"]) == (1, True) and "refused" in listed["failure"]
        pages = [reverse("destinations", args=[team.pk]), reverse("team-audit-log", args=[team.pk])]
        pages.append(reverse("run-notifications", args=[run.pk]))
        shown += [listed, *(admin_client.get(page).text for page in pages)]

        hook.status = 200
        Notification.objects.update(due_at=timezone.now())
        send_what_is_due()
    assert (Destination.objects.get().failure, Notification.objects.get().due_at) == ("", None)
    assert hook.received[1]["title"] == "test / @\u200beveryone <\u200b!here> CL@0.8 has finished"
    assert hook.received[1]["message"] == f"http://testserver/runs/{run.pk}/"

    archive = zipfile.ZipFile(io.BytesIO(b"".join(archive_export.download(project))))
    shown += [*map(archive.read, archive.namelist()), serializers.serialize("json", Destination.objects.all())]
    assert "'Hook'" in caplog.text and SECRET not in str([*shown, caplog.text, capfd.readouterr()])

    settings.SECRET_KEY = "another"
    destinations.send_test(Destination.objects.get(), "")
    send_what_is_due()
    assert Destination.objects.get().failure == destinations.OTHER_KEY


def test_old_news_is_not_sent_and_two_coordinators_do_not_both_send(make_project, team, owner):
    chat = team.destinations.create(name="Chat", service="Slack")
    subscriptions.choose(project := make_project(), {chat.pk: ["ends"]}, "", owner)
    for _ in range(2):
        lifecycle.stop(lifecycle.start(project, owner), owner)
    Notification.objects.filter(title__contains="Run 1").update(created_at=timezone.now() - timedelta(days=2))
    assert list(map(delivery.claim, delivery.find_due() + delivery.find_due())) == [False, True, False, False]
    assert not delivery.find_due()


def test_a_destination_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(apprise_call, "PATIENCE_SECONDS", 0.2)
    with receiving(Webhook) as hook, pytest.raises(apprise_call.AppriseFailure, match="did not answer") as raised:
        hook.may_answer.clear()
        apprise_call.send(hook.url, "title", "body", "info")
    assert SECRET not in str(raised.value)


def test_a_server_mails_the_end_of_a_run_while_a_webhook_hangs(server, tmp_path):
    with receiving(Webhook) as hook, receiving(Mailbox) as mail, Client(server.url, server.admin_token) as client:

        def call(method, path, body=None):
            return client.request(method, path, json=body)

        team = next(client.items("teams"))["id"]
        route = f"teams/{team}/destinations"
        slow = call("POST", route, {"name": "Slow", "url": f"{hook.url}?rto=600"}).json()["id"]
        mailbox = call("POST", route, {"name": "Mail", "url": mail.url}).json()["id"]
        run = client.submit(write_problem(tmp_path, name="Flügel <b>"), team=team, budget=2)
        assert run.wait()["state"] == "finished"
        hook.may_answer.clear()
        call("POST", f"{route}/{slow}/test")
        wait_for(lambda: hook.received)

        call("PUT", f"runs/{run.id}/notifications", {"notify": [{"destination": mailbox}]})
        call("PATCH", f"runs/{run.id}", {"settings": {"budget": 3}})
        call("POST", f"runs/{run.id}/resume")
        [message] = wait_for(lambda: mail.received)
        assert message["Subject"] == "Flügel <b> / Run 1 has finished"
        assert f"{server.url}/runs/{run.id}/" in message.get_body(("plain",)).get_content()
        assert next(client.items(route))["tried_at"] is None
        for destination in (slow, mailbox):
            call("DELETE", f"{route}/{destination}")
    assert SECRET not in server.log.read_text()


def test_a_url_or_a_destination_past_its_limit_is_refused(team, owner, monkeypatch):
    monkeypatch.setattr(destinations.apprise_call, "name_service", lambda url: "JSON")
    with pytest.raises(InputError, match="4,000 characters"):
        destinations.add(team, "Long", "json://" + "x" * 4000, owner)
    for number in range(100):
        team.destinations.create(name=str(number))
    with pytest.raises(InputError, match="at most 100 destinations"):
        destinations.add(team, "One more", "json://127.0.0.1", owner)
