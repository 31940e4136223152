soak_module(journal soak_base)
