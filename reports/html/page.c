/* The page's sections and texts, and the account of its size. */
#include "reports/html/state.h"

#include "core/base/alloc.h"
#include "core/base/escape.h"
#include "core/base/json.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Escaping makes a text at most this many times as long. */
enum { ESCAPE_GROWTH = 5, MAX_TEXT = 48 * 1024 };

FILE *page_markup(struct page *page)
{
    return page->body.out;
}

static size_t spent(const struct page *page)
{
    return (size_t)ftell(page->body.out) + page->spent_elsewhere;
}

static size_t room(const struct page *page)
{
    size_t end = page->section_start + PAGE_SECTION_BYTES;
    end = end < PAGE_TEXT_BYTES ? end : PAGE_TEXT_BYTES;
    return end > spent(page) ? end - spent(page) : 0;
}

bool page_is_full(struct page *page)
{
    bool full = room(page) == 0;
    page->was_cut |= full;
    return full;
}

char *text_clip(const char *text, size_t limit)
{
    if (strnlen(text, limit + 1) <= limit)
        return xstrdup(text);
    while (limit && ((unsigned char)text[limit] & 0xC0) == 0x80)
        limit--;
    return xasprintf("%.*s…", (int)limit, text);
}

void write_clipped(FILE *out, const char *text, size_t limit)
{
    char *clipped = text_clip(text, limit);
    escape_xml(out, clipped);
    free(clipped);
}

void write_headline(FILE *out, const char *text, size_t limit)
{
    static const char blame[] = "caused by `";
    char *clipped = text_clip(text, limit);
    char *rest = clipped;
    for (char *open, *close;
         (open = strstr(rest, blame)) && (close = strchr(open + strlen(blame), '`'));
         rest = close + 1) {
        char *operation = open + strlen(blame);
        operation[-1] = *close = '\0';
        escape_xml(out, rest);
        fputs("<code>", out);
        escape_xml(out, operation);
        fputs("</code>", out);
    }
    escape_xml(out, rest);
    free(clipped);
}

/* How much of `text` the page can still take. */
static size_t allot(struct page *page, const char *text)
{
    size_t limit = room(page) / ESCAPE_GROWTH + PAGE_MAX_LABEL;
    limit = limit < MAX_TEXT ? limit : MAX_TEXT;
    page->was_cut |= strnlen(text, limit + 1) > limit;
    return limit;
}

void page_text(struct page *page, const char *text)
{
    write_clipped(page->body.out, text, allot(page, text));
}

static void write_element(struct page *page, const char *tag, const char *text)
{
    if (page_is_full(page))
        return;
    fprintf(page->body.out, "<%s>", tag);
    page_text(page, text);
    fprintf(page->body.out, "</%s>\n", tag);
}

void page_heading(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    write_element(page, "h3", text);
    free(text);
}

void page_paragraph(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    write_element(page, "p", text);
    free(text);
}

void page_code(struct page *page, const char *text)
{
    write_element(page, "pre", text);
}

void page_figure(struct page *page, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    FILE *out = page->figures.out;
    if (*text) {
        fputs("<div><dt>", out);
        write_clipped(out, label, PAGE_MAX_LABEL);
        fputs("</dt><dd>", out);
        write_clipped(out, text, PAGE_MAX_LABEL);
        fputs("</dd></div>", out);
    }
    free(text);
}

/* False, with a group that writes nothing, if there is no room for one. */
static bool open_group(struct page *page, const char *opener, const char *closer)
{
    bool fits = !page_is_full(page) && page->open_groups < PAGE_MAX_OPEN;
    if (page->open_groups < PAGE_MAX_OPEN)
        page->closers[page->open_groups] = fits ? closer : "";
    page->open_groups++;
    if (fits)
        fputs(opener, page->body.out);
    return fits;
}

void page_close(struct page *page)
{
    if (page->open_groups && --page->open_groups < PAGE_MAX_OPEN)
        fputs(page->closers[page->open_groups], page->body.out);
}

void page_open_fold(struct page *page, const char *title)
{
    if (open_group(page, "<details>", "</details>\n"))
        write_element(page, "summary", title);
}

void page_open_grid(struct page *page)
{
    open_group(page, "<div class=\"grid\">\n", "</div>\n");
}

const char *verdict_class(const char *verdict)
{
    static const char *const classes[][2] = {
        {"pass", "pass"}, {"clean", "pass"},  {"fail", "fail"},
        {"leak", "fail"}, {"error", "error"}, {"inconclusive", "inconclusive"},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(verdict, classes[i][0]) == 0)
            return classes[i][1];
    return "neutral";
}

void page_open_card(struct page *page, const char *verdict, const char *tag, const char *title)
{
    FILE *out = page->body.out;
    if (!open_group(page, "<article", "</article>\n"))
        return;
    fprintf(out, " class=\"%s\"><h3><span class=\"tag\">", verdict_class(verdict));
    write_clipped(out, tag, PAGE_MAX_LABEL);
    fputs("</span> ", out);
    write_headline(out, title, allot(page, title));
    fputs("</h3>\n", out);
}

void page_close_section(struct page *page)
{
    while (page->open_groups)
        page_close(page);
    if (page->was_cut)
        fputs("<p class=\"aside\">This page has no room for all of it: see report.json.</p>\n",
              page->body.out);
    page->was_cut = false;
    fputs("</section>\n", page->body.out);
}

void page_section(struct page *page, const char *title)
{
    if (spent(page) >= PAGE_TEXT_BYTES) {
        page->was_cut = true;
        return;
    }
    page_close_section(page);
    page->section_start = spent(page);
    fprintf(page->body.out, "<section id=\"section-%zu\"><h2>", ++page->sections);
    write_clipped(page->body.out, title, PAGE_MAX_LABEL);
    fputs("</h2>\n", page->body.out);

    long before = ftell(page->links.out);
    fprintf(page->links.out, "<a href=\"#section-%zu\">", page->sections);
    write_clipped(page->links.out, title, PAGE_MAX_LABEL);
    fputs("</a> ", page->links.out);
    page->spent_elsewhere += (size_t)(ftell(page->links.out) - before);
}

char *script_json(const json_t *value)
{
    char *dumped = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    struct text text;
    FILE *out = text_open(&text);
    for (const char *at = dumped ? dumped : "null"; *at; at++) {
        if (*at == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(*at, out);
    }
    free(dumped);
    return text_close(&text);
}

void page_next(struct page *page, const struct report *report)
{
    const json_t *steps = report_get(report, "next");
    if (!json_array_size(steps))
        return;
    page_section(page, "What to try next");
    size_t index;
    json_t *step;
    json_array_foreach (steps, index, step) {
        write_element(page, "p", json_get_text(step, "text"));
        if (*json_get_text(step, "command"))
            page_code(page, json_get_text(step, "command"));
    }
}
