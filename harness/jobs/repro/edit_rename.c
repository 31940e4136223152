/* Edits of the names of objects. */
#include "jobs/repro/edits.h"

#include <stdlib.h>
#include <string.h>

void draft_replace_name(struct candidate *draft, size_t index, enum key key, const char *old,
                        const char *name)
{
    struct statement *statement = &draft->workload.statements[index];
    char *list = statement->operands[key];
    statement->operands[key] = NULL;
    for (char *rest = list, *item; (item = list_next(&rest));) {
        const char *before = statement->operands[key], *word = strcmp(item, old) == 0 ? name : item;
        if (word)
            statement_set(statement, key, "%s%s%s", before ? before : "", before ? "," : "", word);
    }
    free(list);
}

void draft_rename(struct candidate *draft, const struct plan *plan, const struct symbol *symbol,
                  const char *name)
{
    for (size_t i = 0; i < plan->workload->statement_count; i++)
        FOR_REFERENCES (each, &plan->steps[i])
            if (&plan->symbols[each->symbol] == symbol)
                draft_replace_name(draft, i, each->spec->key, symbol->name, name);
}

struct candidate *edit_rename(const struct candidate *parent)
{
    const struct plan *plan = &parent->plan;
    struct candidate *draft = candidate_draft(parent);
    for (const struct symbol *symbol = plan->symbols; symbol < plan->symbols + plan->symbol_count;
         symbol++) {
        char name[32] = "";
        size_t earlier = 0;
        for (const struct symbol *each = plan->symbols; each < symbol; each++)
            earlier += each->type == symbol->type;
        /* Generated names end in a number, so these cannot clash with them. */
        snprintf(name, sizeof name, "%s_%c", object_type_name(symbol->type), (char)('a' + earlier));
        for (char *blank; (blank = strchr(name, ' '));)
            *blank = '_';
        draft_rename(draft, plan, symbol, name);
    }
    struct candidate *renamed = draft_finish(draft, parent);
    return renamed ? renamed : draft_finish(candidate_draft(parent), parent);
}
