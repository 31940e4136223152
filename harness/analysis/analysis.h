/* The pure function from what was measured to what it means. */
#pragma once

#include "journal/record.h"

/* The report (docs/report-json.md): the record's facts, its readings judged, the findings and the
 * verdict. Numbers only: reports/ puts them into words. */
json_t *analysis_report(const struct record *record);
