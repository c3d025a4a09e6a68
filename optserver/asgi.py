"""The web process: pages, the API and websockets."""

import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "optserver.settings")
_http = get_asgi_application()  # sets Django up, which the imports below need

from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402

from optserver.api.lease_handler import LeaseHandler  # noqa: E402
from optserver.dispatch import expiry  # noqa: E402
from optserver.web.policy import same_origin_only  # noqa: E402
from optserver.web.sockets import socket_patterns  # noqa: E402
from optserver.web.static_files import with_static_files  # noqa: E402

application = ProtocolTypeRouter(
    {
        "http": LeaseHandler(with_static_files(_http)),
        "websocket": same_origin_only(AuthMiddlewareStack(URLRouter(socket_patterns))),
        "lifespan": expiry.lifespan,
    }
)
