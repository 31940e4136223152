soak_module(probe soak_base Threads::Threads)
