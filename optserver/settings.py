"""Django's settings. All that an operator may change comes from the environment: see docs/deployment.md."""

import os
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import dj_database_url

from optserver.core import limits
from optserver.data_folder import DATABASE_FILE, data_folder, secret_key

DATA_FOLDER = data_folder()
DATA_FOLDER.mkdir(mode=0o700, parents=True, exist_ok=True)
SECRET_KEY = os.environ.get("OPTSERVER_SECRET_KEY") or secret_key(DATA_FOLDER)
REDIS_URL = os.environ.get("REDIS_URL", "")
PUBLIC_URL = os.environ.get("OPTSERVER_URL", "").rstrip("/")
LEASE_SECONDS = float(os.environ.get("OPTSERVER_LEASE_SECONDS", "60"))

DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *os.environ.get("OPTSERVER_HOSTS", "").replace(",", " ").split()]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^api/v1/worker/"]  # local slots and health checks come over loopback
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]  # includeSubDomains and preload bind others' hosts

DATABASES: dict[str, Any] = {"default": dj_database_url.config(default="sqlite://:memory:")}
if not os.environ.get("DATABASE_URL"):
    DATABASES["default"]["NAME"] = str(DATA_FOLDER / DATABASE_FILE)
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",  # a read that turns into a write would fail at once rather than wait
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",  # workers forget what we say is stored
    }
else:
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
    DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {"min_size": 1, "max_size": 16}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "ninja",  # for its reference page, which would otherwise load scripts from another host
    "optserver.teams",
    "optserver.runs",
    "optserver.web",
]
MIDDLEWARE = [
    "optserver.storage.connections.ReturnToPool",
    "django.middleware.security.SecurityMiddleware",
    "optserver.web.policy.content_security",
    "optserver.web.send_once.middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "optserver.web.views.errors.InputErrorPage",
    "optserver.api.base.WrongMethodAnswer",
]
LOGIN_URL = "login"
CSRF_FAILURE_VIEW = "optserver.web.views.errors.stale_form"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
ROOT_URLCONF = "optserver.urls"
ASGI_APPLICATION = "optserver.asgi.application"
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20 * (limits.VARIABLES + limits.CONSTRAINTS)

_FRONTEND = files("optserver_frontend")
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [str(_FRONTEND / "templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
STORAGES = {"staticfiles": {"BACKEND": "optserver.web.static_files.VersionedStorage"}}

USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
