soak_module(reduce soak_backends)
