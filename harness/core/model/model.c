#include "core/model/model.h"

#include <stdarg.h>

/* A double holds every integer up to here. */
#define LARGEST_EXACT_INTEGER (1LL << 53)

/* Every list has this layout. */
struct __attribute__((may_alias)) any_list {
    char *items;
    size_t count;
};

static const char no_text[] = "";

static void *field_of(const void *self, size_t offset)
{
    return (char *)self + offset;
}

static size_t item_size(const struct member *member)
{
    return member->model                   ? member->model()->size
           : member->type == MEMBER_NUMBER ? sizeof(double)
                                           : sizeof(void *);
}

static void init_value(const struct member *member, void *value)
{
    if (member->model)
        model_init(member->model(), value);
    else if (member->type == MEMBER_TEXT)
        *(const char **)value = no_text;
    else if (member->type == MEMBER_NUMBER)
        *(double *)value = NAN;
    else if (member->type == MEMBER_RANGE)
        *(struct range *)value = (struct range){NAN, NAN};
    else if (member->type == MEMBER_METRIC)
        *(const struct metric **)value = &metric_table[METRIC_OTHER];
    else if (member->type == MEMBER_FLAG)
        *(bool *)value = false;
    else if (member->type == MEMBER_JSON)
        *(json_t **)value = NULL;
    else
        *(unsigned *)value = 0;
}

static void clear_value(const struct member *member, void *value)
{
    if (member->model)
        model_clear(member->model(), value);
    else if (member->type == MEMBER_TEXT)
        text_set(value, NULL);
    else if (member->type == MEMBER_JSON)
        json_decref(*(json_t **)value);
    init_value(member, value);
}

static void clear_member(const struct member *member, void *field)
{
    if (!member->is_list) {
        clear_value(member, field);
        return;
    }
    struct any_list *list = field;
    for (size_t i = 0; i < list->count; i++)
        clear_value(member, list->items + i * item_size(member));
    free(list->items);
    *list = (struct any_list){0};
}

void model_init(const struct model *model, void *self)
{
    memset(self, 0, model->size);
    for (size_t i = 0; i < model->count; i++)
        if (!model->members[i].is_list)
            init_value(&model->members[i], field_of(self, model->members[i].offset));
}

void model_clear(const struct model *model, void *self)
{
    for (size_t i = 0; i < model->count; i++)
        clear_member(&model->members[i], field_of(self, model->members[i].offset));
    json_t **extra = field_of(self, model->extra);
    json_decref(*extra);
    *extra = NULL;
}

static bool read_number(double *number, const json_t *json)
{
    json_int_t whole = json_integer_value(json);
    *number = json_number_value(json);
    return json_is_number(json) && whole <= LARGEST_EXACT_INTEGER &&
           whole >= -LARGEST_EXACT_INTEGER;
}

/* False if the value cannot hold it. */
static bool read_value(const struct member *member, void *value, const json_t *json)
{
    const char *text = json_is_string(json) ? json_string_value(json) : "";
    struct range *range = value;
    switch (member->type) {
    case MEMBER_TEXT:
        text_set(value, text);
        return json_is_string(json);
    case MEMBER_NUMBER:
        return read_number(value, json);
    case MEMBER_FLAG:
        return (*(bool *)value = json_is_true(json));
    case MEMBER_ANSWER:
        *(enum answer *)value = answer_of(json_is_true(json));
        return json_is_boolean(json);
    case MEMBER_RANGE:
        return json_array_size(json) == 2 && read_number(&range->low, json_array_get(json, 0)) &&
               read_number(&range->high, json_array_get(json, 1));
    case MEMBER_METRIC:
        *(const struct metric **)value = metric_named(text);
        return json_is_string(json);
    case MEMBER_JSON:
        *(json_t **)value = json_is_null(json) ? NULL : json_deep_copy(json);
        return !json_is_null(json);
    case MEMBER_ENUM:
        return (*(unsigned *)value = (unsigned)enum_named(member->names, text));
    default:
        model_read(member->model(), value, json);
        return json_is_object(json);
    }
}

static bool read_member(const struct member *member, void *field, const json_t *json)
{
    if (!member->is_list)
        return read_value(member, field, json);
    struct any_list *list = field;
    size_t size = item_size(member);
    for (size_t i = 0; i < json_array_size(json); i++) {
        list->items = array_grow(list->items, list->count, size);
        void *item = list->items + size * list->count++;
        init_value(member, item);
        if (!read_value(member, item, json_array_get(json, i)))
            return false;
    }
    return json_is_array(json);
}

static bool is_empty(const json_t *json)
{
    return json_is_null(json) || json_is_false(json) ||
           (json_is_string(json) && !json_string_length(json)) ||
           (json_is_array(json) && !json_array_size(json)) ||
           (json_is_object(json) && !json_object_size(json));
}

/* Adds the member's place in the struct to *offset. */
static const struct member *find_member(const struct model *model, const char *name, size_t *offset)
{
    for (const struct member *each = model->members; each < model->members + model->count; each++) {
        const struct member *found = each->type == MEMBER_INLINE
                                         ? find_member(each->model(), name, offset)
                                     : *each->name == *name && text_is(each->name, name) ? each
                                                                                         : NULL;
        if (found) {
            *offset += each->offset;
            return found;
        }
    }
    return NULL;
}

const struct member *model_member(const struct model *model, const char *name)
{
    size_t offset = 0;
    return find_member(model, name, &offset);
}

static json_t *write_member(const struct member *member, const void *field);

static bool is_set(const struct member *member, const void *field)
{
    json_t *json = write_member(member, field);
    bool has_value = !is_empty(json);
    json_decref(json);
    return has_value;
}

void model_read(const struct model *model, void *self, const json_t *object)
{
    json_t **extra = field_of(self, model->extra);
    const char *key;
    json_t *json;
    json_object_foreach ((json_t *)object, key, json) {
        size_t offset = 0;
        const struct member *member = find_member(model, key, &offset);
        json_object_del(*extra, key);
        if (member) {
            bool clears = json_is_null(json) && is_set(member, field_of(self, offset));
            clear_member(member, field_of(self, offset));
            bool fits = read_member(member, field_of(self, offset), json);
            if (clears ||
                (fits && (!is_empty(json) || member->always || member->type == MEMBER_ANSWER)))
                continue;
            clear_member(member, field_of(self, offset));
        }
        *extra = *extra ? *extra : json_object();
        json_object_set_new(*extra, key, json_deep_copy(json));
    }
}

static json_t *write_value(const struct member *member, const void *value)
{
    const struct range *range = value;
    switch (member->type) {
    case MEMBER_TEXT:
        return json_text(*(const char *const *)value);
    case MEMBER_NUMBER:
        return json_quantity(*(const double *)value);
    case MEMBER_FLAG:
        return json_boolean(*(const bool *)value);
    case MEMBER_ANSWER:
        return *(const enum answer *)value == ANSWER_UNKNOWN
                   ? json_null()
                   : json_boolean(*(const enum answer *)value == ANSWER_YES);
    case MEMBER_RANGE:
        return is_known(range->low) || is_known(range->high)
                   ? json_pack("[oo]", json_quantity(range->low), json_quantity(range->high))
                   : json_null();
    case MEMBER_METRIC:
        return json_text((*(const struct metric *const *)value)->name);
    case MEMBER_JSON:
        return *(json_t *const *)value ? json_deep_copy(*(json_t *const *)value) : json_null();
    case MEMBER_ENUM:
        return json_string(member->names[*(const unsigned *)value]);
    default:
        return model_write(member->model(), value);
    }
}

static json_t *write_member(const struct member *member, const void *field)
{
    if (!member->is_list)
        return write_value(member, field);
    const struct any_list *list = field;
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, write_value(member, list->items + i * item_size(member)));
    return array;
}

json_t *model_write(const struct model *model, const void *self)
{
    json_t *object = json_object();
    json_t *extra = json_deep_copy(*(json_t **)field_of(self, model->extra));
    for (const struct member *each = model->members; each < model->members + model->count; each++) {
        json_t *json = write_member(each, field_of(self, each->offset));
        if (each->type == MEMBER_INLINE)
            json_object_update(object, json);
        else if (!is_empty(json) || (each->always && !json_object_get(extra, each->name)) ||
                 (each->type == MEMBER_ANSWER && json_is_false(json)))
            json_object_set(object, each->name, json);
        json_decref(json);
    }
    json_object_update_missing(object, extra);
    json_decref(extra);
    return object;
}

void model_fill(const struct model *model, void *self, const void *other)
{
    json_t *theirs = model_write(model, other);
    json_t *ours = model_write(model, self);
    const char *key;
    json_t *json;
    json_object_foreach (ours, key, json) {
        const struct member *member = model_member(model, key);
        if (!member || !member->always || !is_empty(json))
            json_object_del(theirs, key);
    }
    model_read(model, self, theirs);
    json_decref(ours);
    json_decref(theirs);
}

int enum_named(const char *const *names, const char *name)
{
    for (int value = 1; names[value]; value++)
        if (text_is(names[value], name))
            return value;
    return 0;
}

void text_set(const char **member, const char *text)
{
    const char *copy = text && *text ? xstrdup(text) : no_text;
    if (*member != no_text)
        free((char *)*member);
    *member = copy;
}

void text_setf(const char **member, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    text_set(member, NULL);
    *member = text;
}

void texts_addf(struct text_list *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    LIST_ADD(*list, text);
}

void texts_free(struct text_list *list)
{
    clear_member(&(struct member){.type = MEMBER_TEXT, .is_list = true}, list);
}
