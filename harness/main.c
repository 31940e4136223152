#include "cli/dispatch.h"

int main(int argc, char **argv)
{
    return cli_dispatch(argc, argv);
}
