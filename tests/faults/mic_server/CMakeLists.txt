add_executable(mic_server mic_server.c)
