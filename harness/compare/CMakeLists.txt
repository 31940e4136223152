soak_module(compare soak_suite)
