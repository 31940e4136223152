#include "cli/command.h"

#include <string.h>

enum { HELP_COLUMN = 28, LINE_WIDTH = 80 };

static void print_wrapped(FILE *out, int column, const char *text)
{
    if (column >= HELP_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > HELP_COLUMN && column + 1 + length > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        int gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        column += fprintf(out, "%*s%.*s", gap, "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

static void print_commands(FILE *out)
{
    fputs("\nCommands:\n", out);
    for (const struct command *const *each = commands_all(); *each; each++)
        if ((*each)->summary)
            print_wrapped(out, fprintf(out, "  %s", (*each)->name), (*each)->summary);
    fputs("\nTo begin: 'soak devices', then 'soak --duration 1m' or 'soak watch -- PROGRAM'.\n"
          "Each command has its own --help.\n",
          out);
    fputs("\nExit status: 0 pass, 1 fail, 2 bad usage, 3 could not run, 4 inconclusive.\n", out);
}

void command_print_help(FILE *out, const struct command *command)
{
    bool is_default = command == commands_all()[0];
    fprintf(out, "Usage: soak %s [options]%s%s\n%s\n\nOptions:\n",
            is_default ? "[run]" : command->name, command->operands ? " " : "",
            command->operands ? command->operands : "", command->summary ? command->summary : "");
    for (const struct option_group *group = command->groups; group && group->rows; group++)
        for (const struct option_row *row = group->rows; row->name; row++)
            print_wrapped(out,
                          fprintf(out, "  --%s %s", row->name, row->argument ? row->argument : ""),
                          row->help);
    print_wrapped(out, fprintf(out, "  --help"), "Print this help.");
    if (is_default) {
        print_wrapped(out, fprintf(out, "  --version"), "Print the version of soak.");
        print_commands(out);
    }
}
