soak_module(fleet soak_compare)
