/* Finds the command that a command line names, and runs it. */
#pragma once

int cli_dispatch(int argc, char **argv);
