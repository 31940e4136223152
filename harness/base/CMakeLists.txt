soak_module(base PkgConfig::JANSSON ${CMAKE_DL_LIBS} m)
