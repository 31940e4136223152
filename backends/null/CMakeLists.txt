soak_backend(null)
