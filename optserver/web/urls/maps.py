"""static/js/map/ builds the addresses of a map's data from that of its page."""

from django.urls import URLPattern, include, path

from optserver.web.views import bin, map_data, maps


def _data(owner: str) -> list[URLPattern]:
    return [
        path("frames/", map_data.frames, name=f"{owner}-frames"),
        path("<int:generation>/sketch/", map_data.sketch, name=f"{owner}-sketch"),
        path("<int:generation>/distances/<int:member>/", map_data.distances, name=f"{owner}-distances"),
        path("<int:generation>/settling/", map_data.settling, name=f"{owner}-settling"),
    ]


urlpatterns = [
    path("runs/<uuid:run_id>/map/", maps.of_run, name="run-map"),
    path("runs/<uuid:run_id>/map/", include(_data("run-map"))),
    path("maps/", maps.index, name="maps"),
    path("maps/<uuid:dataset_id>/", maps.of_dataset, name="dataset"),
    path("maps/<uuid:dataset_id>/delete/", bin.discard_map, name="dataset-delete"),
    path("maps/<uuid:dataset_id>/", include(_data("dataset"))),
]
