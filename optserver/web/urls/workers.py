from django.urls import path

from optserver.web.views import workers

urlpatterns = [
    path("workers/", workers.page, name="workers"),
    path("workers/table/", workers.table, name="workers-table"),
    path("teams/<uuid:team_id>/worker-tokens/", workers.create_token, name="worker-token-create"),
    path("teams/<uuid:team_id>/worker-tokens/<int:token_id>/revoke/", workers.revoke_token, name="worker-token-revoke"),
    path("teams/<uuid:team_id>/licences/", workers.set_licence, name="licence-set"),
    path("runs/<uuid:run_id>/workers/<uuid:worker_id>/let-back/", workers.let_back, name="worker-let-back"),
]
