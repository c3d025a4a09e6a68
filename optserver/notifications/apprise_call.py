"""Apprise, in a process of its own for each call.

A destination's URL holds passwords, which Apprise and the libraries below it may log or quote in an error. So the URL
goes in through a pipe, all that they print is discarded, and only an exit status and a service's name come back.
A process can also be ended when a destination hangs.
"""

import json
import os
import subprocess
import sys
from contextlib import redirect_stdout

PATIENCE_SECONDS = 60
UNKNOWN_URL, NOT_TAKEN = 3, 4  # exit statuses
FAILURES = {
    UNKNOWN_URL: "Apprise cannot use this URL. Compare it with the examples for its service in Apprise's manual.",
    NOT_TAKEN: "It could not be reached, or it refused the message.",
}


class AppriseFailure(Exception):
    """Its text is our own, and may be shown to anyone."""


def name_service(url: str) -> str:
    """Contacts nobody."""
    return _call({"url": url})


def send(url: str, title: str, body: str, kind: str) -> None:
    """`kind` is one of Apprise's: info, success, warning or failure."""
    _call({"url": url, "title": title, "body": body, "kind": kind})


def _call(request: dict[str, str]) -> str:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(request).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=PATIENCE_SECONDS,
            process_group=0,  # Ctrl-C is meant for the server
        )
    except subprocess.TimeoutExpired:
        raise AppriseFailure(f"It did not answer within {PATIENCE_SECONDS:g} seconds.") from None
    except OSError as error:
        raise AppriseFailure(f"Apprise could not be started: {error.strerror}.") from None
    if done.returncode:
        raise AppriseFailure(FAILURES.get(done.returncode, f"Apprise broke off with exit status {done.returncode}."))
    return done.stdout.decode()


def _serve() -> int:
    import apprise

    request = json.load(sys.stdin)
    with redirect_stdout(sys.stderr):
        # Without these addresses, a chat would show Apprise's pictures from another host.
        asset = apprise.AppriseAsset(app_id="optserver", app_desc="optserver", image_url_mask="", image_url_logo="")
        if (service := apprise.Apprise.instantiate(request["url"], asset=asset)) is None:
            return UNKNOWN_URL
        if "body" in request and not apprise.Apprise(service).notify(
            request["body"], request["title"], request["kind"], body_format=apprise.NotifyFormat.TEXT
        ):
            return NOT_TAKEN
    os.write(sys.stdout.fileno(), str(service.service_name).encode())
    return 0


if __name__ == "__main__":
    sys.exit(_serve())
