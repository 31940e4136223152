soak_registry(commands.inc command_*.c)
soak_module(cli)
