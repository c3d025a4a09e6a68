"""What a run's results say, for pages, the report and the API."""
