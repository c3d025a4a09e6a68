"""The models, and a run's life: projects, starting, steering, results and events."""
