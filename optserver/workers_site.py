"""What `optserver run` and `optserver study` serve: the workers' routes alone, which load much sooner than all."""

from typing import IO, Any

from channels.routing import ProtocolTypeRouter
from django.core.handlers.asgi import ASGIHandler
from django.urls import path

from optserver.api import workers
from optserver.api.base import make_api, no_such_route, server_error
from optserver.api.lease_handler import LeaseHandler
from optserver.dispatch import expiry

api = make_api()
api.add_router("worker", workers.router)
urlpatterns = [path("api/v1/", api.urls)]
handler404, handler500 = no_such_route, server_error


class _WorkersHandler(ASGIHandler):
    def create_request(self, scope: Any, body_file: IO[bytes]) -> Any:
        request, refusal = super().create_request(scope, body_file)
        if request is not None:
            request.urlconf = __name__
        return request, refusal


application = ProtocolTypeRouter({"http": LeaseHandler(_WorkersHandler(), __name__), "lifespan": expiry.lifespan})
