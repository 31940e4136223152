pkg_check_modules(PROCPS REQUIRED IMPORTED_TARGET libproc2)
soak_registry(monitors.inc *_monitor.c)
soak_module(monitors soak_journal PkgConfig::PROCPS)
soak_embed(soak_monitors remote_files remote_script.sh)
