/* Writes report.html: one file that needs no network, and no JavaScript but for its charts.
 *
 * Every text that is passed in is escaped. The page stays under 2 MB: long texts and lists are cut,
 * charts are thinned, and what a full section leaves out is said. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdio.h>

struct page;

/* The shell with the verdict, the summary and `next`, and then whatever `write` adds. */
void page_write(FILE *out, const json_t *report,
                void (*write)(struct page *page, const json_t *report));
