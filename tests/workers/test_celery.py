import ssl

from optserver_worker.backends.celery import celery_app


def test_celery_uses_only_our_broker_and_verifies_its_certificate(monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://other.invalid/3")
    monkeypatch.setenv("CELERY_BROKER_WRITE_URL", "redis://other.invalid/3")
    app = celery_app("rediss://queue.invalid/0")
    for connection in (app.connection_for_read(), app.connection_for_write()):  # neither connects yet
        assert connection.hostname == "queue.invalid"
        assert connection.ssl == {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
