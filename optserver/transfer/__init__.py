"""Results, projects and whole servers, in and out."""
