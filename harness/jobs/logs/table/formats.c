#include "jobs/logs/table/formats.h"

#include "core/base/json.h"
#include "core/base/units.h"
#include "jobs/logs/table/stamps.h"
#include "jobs/logs/text/cells.h"
#include "jobs/logs/text/moment.h"

#include <string.h>

#define PATTERNS(...) ((const struct line_pattern[]){__VA_ARGS__, {0}})
#define CTIME "([A-Z][a-z]{2} [A-Z][a-z]{2} +[0-9]+ [0-9:]{8} [0-9]{4})"
#define AMOUNT "([0-9][0-9.,]*[KMGT]?i?B?)"
/* It follows the row of memory, so it counts from the next sample on. */
#define SWAP_OF_FREE                                                                               \
    {                                                                                              \
        "", "^(Swap|Auslager|Partition|Échange|Подкачка|交换|Wymiana)[^0-9]*" AMOUNT " +" AMOUNT,  \
            {"", "", "swap used"}, true                                                            \
    }
#define TOP_ROW                                                                                    \
    "^[0-9]+ +[^ ]+ +(-?[0-9]+|rt|RT) +-?[0-9]+( +[0-9][0-9.,]*[kmgtp]?){3} +[RSDITZt] +[0-9]"

enum { SAMPLE_BYTES = 1 << 14, LONGEST_DATE = 48, MOST_EXPRESSIONS = 64 };

const struct log_format delimited_format = {.name = "table"};
const struct log_format nvidia_smi_format = {
    .name = "nvidia-smi", .lists_gpus = true, .is_of_gpus = true};

/* clang-format off */
static const struct log_format formats[] = {
    {"nvidia-smi table", "^\\| NVIDIA-SMI [0-9]|^\\|[^|]*\\| *[0-9]+MiB */ *[0-9]+MiB *\\|",
     KEYS("gpu", "pid", "process", "memory.used [MiB]", "memory.total [MiB]"),
     PATTERNS({":", "^\\| +([0-9]+) +[^|]*\\| *[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:", {"gpu"}, true},
              {"MiB /", "^\\|[^|]*\\| *([0-9]+)MiB */ *([0-9]+)MiB *\\| *([0-9]+%|N/A|ERR|Default)", {"memory.used [MiB]", "memory.total [MiB]"}, false},
              {"MiB |", "^\\| +([0-9]+) +([0-9N/A]+ +[0-9N/A]+ +)?([0-9]+) +[CGMO+]+ +(.*[^ ]) +([0-9]+)MiB \\|", {"gpu", "", "pid", "process", "memory.used [MiB]"}, false}),
     .lists_gpus = true, .is_of_gpus = true},
    {"nvidia-smi dmon", "^# *(Date +)?(Time +)?gpu +[a-z0-9]+", .header = "^# *(Date +)?(Time +)?gpu +", .bare_scale = MIB,
     .lists_gpus = true},
    {"dcgmi dmon", "^# *(Entity|GPU) +[A-Z][A-Z0-9]{3,5}( |$)", .header = "^# *(Entity|GPU) ",
     .renamed = KEYS("Entity", "gpu", "GPU", "gpu", "FBUSD", "FBUSD (memory.used MiB)", "FBTTL", "FBTTL (memory.total MiB)"),
     .lists_gpus = true, .is_of_gpus = true},
    {"rocm-smi", "^GPU\\[[0-9]+\\].*(VRAM|vram) Total", KEYS("gpu", "memory.used [B]", "memory.total [B]"),
     PATTERNS({"Total Memory", "^GPU\\[[0-9]+\\].*: (VRAM|vram) Total Memory \\(B\\): ([0-9]+)", {"", "memory.total [B]"}, true},
              {"Used Memory", "^GPU\\[([0-9]+)\\].*: (VRAM|vram) Total Used Memory \\(B\\): ([0-9]+)", {"gpu", "", "memory.used [B]"}, false}),
     .lists_gpus = true, .is_of_gpus = true},
    {"rocm-smi", "VRAM% +GPU%", KEYS("gpu", "VRAM%"),
     PATTERNS({"%", "^([0-9]+) .* ([0-9]+)% +([0-9]+%|N/A) *$", {"gpu", "VRAM%"}, false}), .lists_gpus = true, .is_of_gpus = true},
    {"gpustat", "^\\[[0-9]+\\] .*\\| *[0-9]+ */ *[0-9]+ MB", KEYS("gpu", "memory.used [MiB]", "memory.total [MiB]"),
     PATTERNS({" MB", "^\\[([0-9]+)\\] .*\\| *([0-9]+) */ *([0-9]+) MB", {"gpu", "memory.used [MiB]", "memory.total [MiB]"}, false},
              {":", CTIME, {"time"}, true}),
     .lists_gpus = true, .is_of_gpus = true},
    {"tegrastats", "RAM [0-9]+/[0-9]+MB", KEYS("RAM used [MiB]", "RAM total [MiB]", "swap used [MiB]"),
     PATTERNS({"RAM ", "^([0-9]+-[0-9]+-[0-9]+ [0-9:]+ )?RAM ([0-9]+)/([0-9]+)MB(.* SWAP ([0-9]+))?", {"time", "RAM used [MiB]", "RAM total [MiB]", "", "swap used [MiB]"}, false}),
     .bare_scale = MIB},
    {"mprof", "^MEM [0-9.]+ [0-9.]+ *$", KEYS("worker", "RSS [MiB]"),
     PATTERNS({"MEM ", "^MEM ([0-9.]+) ([0-9.]+) *$", {"RSS [MiB]", "time"}, false},
              {"CHLD ", "^CHLD ([0-9]+) ([0-9.]+) ([0-9.]+) *$", {"worker", "RSS [MiB]", "time"}, false}),
     .bare_scale = MIB},
    /* Before procps 3.3.10, "used" in the first row included the page cache. */
    {"free", "^-/\\+ ", KEYS("memory used", "memory total", "swap used"),
     PATTERNS({"Mem", "^Mem: +" AMOUNT, {"memory total"}, true}, {"-/+ ", ": +" AMOUNT, {"memory used"}, false}, SWAP_OF_FREE),
     .bare_scale = 0},
    {"free", "^(Mem|Speicher|Память|内存|Pamięć)[.:：]+( +" AMOUNT "){5,7} *$", KEYS("memory used", "memory total", "swap used"),
     PATTERNS({"", "^[^ 0-9]+ +" AMOUNT " +" AMOUNT "( +[0-9][^ ]*){3,5} *$", {"memory total", "memory used"}, false}, SWAP_OF_FREE),
     .bare_scale = 0},
    {"pidstat", " minflt/s ", .header = "(^| )(PID|TGID) ",
     .kept = KEYS("PID", "TGID", "VSZ", "RSS", "threads", "fd-nr"),
     .begins_with_time = true, .bare_scale = KIB, .lists_processes = true},
    {"top", "^top - [0-9]|^PID .* (VIRT|RES) .*COMMAND *$|" TOP_ROW, .header = "^PID ",
     .kept = KEYS("PID", "VIRT", "RES", "SHR", "SWAP"),
     .default_header = "PID USER PR NI VIRT RES SHR S %CPU %MEM TIME+ COMMAND", .default_row = TOP_ROW,
     .bare_scale = KIB, .lists_processes = true},
};
/* clang-format on */

const regex_t *expression_of(const char *source)
{
    static struct {
        const char *source;
        regex_t compiled;
    } known[MOST_EXPRESSIONS];
    size_t at = 0;
    while (at + 1 < MOST_EXPRESSIONS && known[at].source && known[at].source != source)
        at++;
    if (known[at].source != source && regcomp(&known[at].compiled, source, REG_EXTENDED) != 0)
        abort();
    known[at].source = source;
    return &known[at].compiled;
}

bool line_matches(const char *line, const char *expression)
{
    return regexec(expression_of(expression), line, 0, NULL, 0) == 0;
}

const char *line_as_time(const char *line)
{
    struct moment moment;
    line += strspn(line, " =-#*[");
    bool is_time = strnlen(line, LONGEST_DATE) < LONGEST_DATE &&
                   ((moment_parse(line, &moment) && moment.has_clock) ||
                    line_matches(line, "^1[0-9]{9}(\\.[0-9]+)?$"));
    return is_time ? line : NULL;
}

/* The first format whose sign is on one of the first lines, or NULL. With `stamped`, only what
 * follows a timestamp counts. */
static const struct log_format *recognise(const char *text, bool stamped)
{
    char *sample = xstrndup(text, SAMPLE_BYTES);
    size_t best = COUNT_OF(formats);
    for (struct line_cursor cursor = {.at = sample}; *cursor.at;) {
        const char *line = cut_line(&cursor);
        size_t stamp = stamped ? stamp_length(line) : 0;
        line += stamp + strspn(line + stamp, " \t");
        for (size_t i = 0; i < best && stamped == (stamp > 0); i++)
            if (line_matches(line, formats[i].sign) &&
                !(stamped && formats[i].begins_with_time && !stamp_length(line)))
                best = i;
    }
    free(sample);
    return best < COUNT_OF(formats) ? &formats[best] : NULL;
}

bool table_read(struct table *table, char *text, const struct log_options *options,
                struct error *error)
{
    bool is_described = options->header || options->separator;
    const struct log_format *behind_stamps = is_described ? NULL : recognise(text, true);
    const struct log_format *plain = is_described ? NULL : recognise(text, false);
    table->format = behind_stamps ? behind_stamps : plain ? plain : &delimited_format;
    table->separator = ' ';
    if (behind_stamps || (!plain && stamps_precede_header(text)))
        stamps_take(table, text);
    else if (!plain && stamps_stand_between_rows(text))
        stamps_take_time_lines(table, text);
    bool is_read = table->format == &delimited_format ? read_delimited(table, text, options, error)
                   : table->format->patterns          ? read_patterned(table, text, error)
                                                      : read_listing(table, text, error);
    if (is_read)
        stamps_fill_times(table);
    return is_read;
}
