import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
PASSWORD = "correct horse battery"


@pytest.fixture(scope="module")
def paths(server):
    """Of the first team, and of a paused run in it."""
    return server.python("""
        from django.db import transaction
        from optserver.runs import lifecycle
        from optserver.transfer import examples
        from optserver.teams import accounts
        with transaction.atomic():
            run = lifecycle.start(examples.by_name()["zdt1"].add(accounts.first_team(), None), None)
            lifecycle.pause(run)
        print(run.team.get_absolute_url(), run.get_absolute_url())
    """).split()


def watch(page, path):
    """Opens a run, and returns its open websocket."""
    with page.expect_websocket() as opened:
        page.goto(path)
    page.wait_for_load_state("networkidle")
    assert not opened.value.is_closed()
    return opened.value


def wait_until_closed(socket):
    if not socket.is_closed():
        socket.wait_for_event("close")


def test_a_share_link_shows_the_run_until_revoking_it_closes_the_websocket(page, new_page, paths):
    run, guest = paths[1], new_page(logged_in=False)
    page.goto(f"{run}share/")
    page.get_by_label("For whom").fill("Customer")
    page.get_by_role("button", name="Create link").click()
    link = page.locator("#secret").input_value()
    socket = watch(guest, link)
    expect(guest.get_by_role("heading", level=1)).to_contain_text("Run 1")
    expect(guest.get_by_role("button", name="Resume")).to_have_count(0)
    page.get_by_role("row", name="Customer").get_by_role("button", name="Revoke").click()
    wait_until_closed(socket)
    guest.goto(link)
    expect(guest.get_by_text("This link no longer works")).to_be_visible()


def test_a_colleague_joins_resets_a_password_and_is_cut_off_by_logout_and_removal(page, new_page, paths):
    (team, run), colleague = paths, new_page(logged_in=False)
    page.on("dialog", lambda question: question.accept())
    page.goto(team)
    page.get_by_label("Join as").select_option("editor")
    page.get_by_role("button", name="Create invitation").click()
    colleague.goto(page.locator("#secret").input_value())
    colleague.get_by_label("Username").fill("ada")
    colleague.get_by_label("Password").fill("soon forgotten")
    colleague.get_by_label("Once more").fill("soon forgotten")
    colleague.keyboard.press("Enter")
    expect(colleague.get_by_text("You have joined")).to_be_visible()

    page.get_by_role("link", name="All accounts").click()
    ada = page.get_by_role("row", name="ada")
    ada.get_by_role("button", name="Allow").click()
    expect(ada.get_by_role("button", name="Withdraw")).to_be_visible()
    ada.get_by_role("button", name="Password reset link").click()
    colleague.goto(page.locator("#secret").input_value())
    colleague.get_by_label("New password").fill(PASSWORD)
    colleague.get_by_label("Once more").fill(PASSWORD)
    colleague.get_by_role("button", name="Save and log in").click()
    expect(colleague.get_by_role("link", name="Examples")).to_be_visible()

    socket = watch(colleague.context.new_page(), run)
    colleague.get_by_text("ada", exact=True).click()
    colleague.get_by_role("button", name="Log out").click()
    wait_until_closed(socket)
    colleague.get_by_label("Username").fill("ada")
    colleague.get_by_label("Password").fill(PASSWORD)
    colleague.get_by_role("button", name="Log in").click()
    expect(colleague.get_by_role("link", name="Examples")).to_be_visible()

    socket = watch(colleague, run)
    (projects := colleague.context.new_page()).goto("/")
    page.goto(team)
    ada.get_by_role("button", name="Remove").click()
    wait_until_closed(socket)
    expect(projects.get_by_text("You are in no team")).to_be_visible()
    page.get_by_role("link", name="Audit log").click()
    expect(page.get_by_text("admin removed ada from the team")).to_be_visible()
