#include "reports/page.h"

#include "base/escape.h"
#include "base/json.h"

struct page {
    FILE *out;
};

void page_write(FILE *out, const json_t *report,
                void (*write)(struct page *page, const json_t *report))
{
    fputs("<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>soak</title>\n<h1>", out);
    escape_xml(out, json_get_text(report, "verdict"));
    fputs("</h1>\n<p>", out);
    escape_xml(out, json_get_text(report, "summary"));
    fputs("</p>\n", out);
    if (write)
        write(&(struct page){out}, report);
}
