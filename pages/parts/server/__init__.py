"""Authentication, middleware and start-up."""
