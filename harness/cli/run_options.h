/* The options that every command which runs workloads shares. */
#pragma once

#include "cli/command.h"

extern const struct option_row device_choice_rows[];    /* struct device_choice */
extern const struct option_row run_length_rows[];       /* struct run_options */
extern const struct option_row run_shape_rows[];        /* struct run_options */
extern const struct option_row run_death_rows[];        /* struct run_options */
extern const struct option_row monitor_settings_rows[]; /* struct monitor_settings */
