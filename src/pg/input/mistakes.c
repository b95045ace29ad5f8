/* Nothing here allocates from the job, so no look at the data can make a call fail. */
#include "pg/input/mistakes.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "utils/formatting.h"
#include "utils/varlena.h"

#include "pg/common/advice.h"
#include "pg/input/input.h"
#include "pg/input/thresholds.h"

#define SAMPLED_VALUES 100

/* Items are compared by their beginnings, as the cost of a distance grows with the square. */
#define MOST_COMPARED_BYTES 100

static bool is_text(const Values *values)
{
    Oid type = values->field.type;

    return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

/* The text of one spelling. It frees all earlier ones. */
static const char *spelling_of(Values *values, uint32_t id)
{
    MemoryContext scratch = values->space.scratch;

    MemoryContextReset(scratch);
    if (values->field.length > 0)
        return datum_text(values, values_datum(values, id));

    const StoredBytes *string = values->strings[id];
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    Datum value = bytes_datum((Bytes){string->bytes, string->size});
    MemoryContextSwitchTo(caller);
    return datum_text(values, value);
}

/* Shards ship no entry of a rare item. */
static uint64_t lists_with(Call *call, uint32_t id)
{
    Input *input = &call->input;
    uint64_t count = input->dataset.id_counts[id];

    return count == 0 && call->gathering && id < call->gathering->id_counts.count
               ? call->gathering->id_counts.data[id]
               : count;
}

static uint64_t entries_of(Call *call)
{
    Input *input = &call->input;
    return call->gathering ? call->gathering->entries : dataset_entries(&input->dataset);
}

static bool has_one_item_each(Call *call)
{
    Input *input = &call->input;
    if (entries_of(call) > call_total(call))
        return false;
    for (size_t list = 0; !call->gathering && list < input->dataset.count; list++)
        if (dataset_start(&input->dataset, list + 1) - dataset_start(&input->dataset, list) > 1)
            return false;
    return true;
}

/* How to split this item, or NULL if it does not look like several. */
static const char *splitting_of(const Values *items, const char *text)
{
    if ((items->field.type == JSONBOID || is_text(items)) && text[0] == '[')
        return "ARRAY(SELECT jsonb_array_elements_text(items::jsonb))";
    if (!is_text(items))
        return NULL;
    if (text[0] == '{')
        return "items::text[]";

    const char *separator = strpbrk(text, ",;|") ?: strpbrk(text, " \t");
    return separator ? psprintf("string_to_array(items, '%c')", *separator) : NULL;
}

void check_baskets(Call *call)
{
    Input *input = &call->input;
    Values *items = &input->items;

    if (!has_one_item_each(call) || !advice_is_due(UNSPLIT_BASKETS))
        return;
    for (uint32_t id = items->first; id < Min(items->end, SAMPLED_VALUES); id++) {
        const char *text = spelling_of(items, id);
        const char *splitting = splitting_of(items, text);

        if (splitting) {
            advise(
                UNSPLIT_BASKETS, psprintf("every basket has one item, such as %s", cited(text)),
                psprintf("Split such a column in the source, as in SELECT %s FROM ...", splitting));
            return;
        }
    }
}

static bool has_ending(Bytes text, const char *ending)
{
    return text.size > 2 && memcmp(text.data + text.size - 2, ending, 2) == 0;
}

/* Whether it is a value of a column that has none but 0 and 1, to judge by the lack of a 2. */
static bool is_flag(Values *items, uint32_t id)
{
    Bytes text = {items->strings[id]->bytes, items->strings[id]->size};

    if (!has_ending(text, "=0") && !has_ending(text, "=1"))
        return false;

    char *two = (char *)spelling_of(items, id);
    two[text.size - 1] = '2';
    return find_id(items, two) == NO_ID;
}

/* Advises if most entries come from columns of 0 and 1, whose zeros would fill the result. */
static void check_for_flags(Call *call, const Items *items)
{
    Input *input = &call->input;
    const char *zero = NULL;
    uint64_t flags = 0;

    for (size_t item = 0; !zero && item < items->view.item_count; item++) {
        const char *text = cached_string(items->texts[item]);

        zero = has_ending((Bytes){text, strlen(text)}, "=0") ? text : NULL;
    }
    if (!zero || !advice_is_due(ZEROS_AS_ITEMS))
        return;
    for (uint32_t id = input->items.first; id < input->items.end; id++) {
        flags += is_flag(&input->items, id) ? lists_with(call, id) : 0;
        job_tick(input->space.owner, 10);
    }
    if (2 * flags > entries_of(call))
        advise(ZEROS_AS_ITEMS, psprintf("zeros are mined as items, such as %s", cited(zero)),
               "For columns of 0 and 1, use one_hot_items instead of to_items.");
}

/*
 * Prepares the advice for a call that returns no rows, if its threshold is the likely cause: too
 * few items reach it, or minsup is above minconf, as if the two were swapped. With groups, the
 * counts are those of all groups together.
 */
static void check_threshold(Call *call, const Items *items, const Thresholds *thresholds)
{
    Input *input = &call->input;
    Arguments arguments = call->arguments;
    bool has_rules = has_parameter(arguments, &minconf_parameter);
    bool is_suspect =
        items->view.item_count < Max(thresholds->query.min_length, 1U + has_rules) ||
        (has_rules && thresholds->minsup > float_argument(arguments, &minconf_parameter));
    uint64_t total = call_total(call);
    uint64_t needed = Max(thresholds->min_count, count_for_support(thresholds->minsup, total));
    uint64_t highest = 0;

    if (needed <= 1 || (!is_suspect && !has_groups(call)))
        return;
    for (uint32_t id = NULL_ID + 1; id < input->dataset.id_count; id++)
        highest = Max(highest, lists_with(call, id));
    if (highest > 0 && (is_suspect || highest < needed))
        call->shortfall = MemoryContextStrdup(
            input->space.context,
            psprintf("no rows: a result needs a count of " UINT64_FORMAT " out of " UINT64_FORMAT
                     ", and the highest count of an item is " UINT64_FORMAT,
                     needed, total, highest));
}

void check_frequent_items(Call *call, const Items *items, const Thresholds *thresholds)
{
    Input *input = &call->input;
    if (items->view.item_count > 0 && cached_string(items->texts[0])[0] == '\0')
        advise(EMPTY_ITEM, "the empty string is mined as an item",
               "Pass excluding => '{\"\"}', or drop the empty fields when you split the lines.");
    if (input->items.field.type == TEXTOID)
        check_for_flags(call, items);
    check_threshold(call, items, thresholds);
}

/* In lower case, and without the spaces around it. */
static Bytes comparable(const char *text)
{
    text += strspn(text, " \t\r\n");
    text = str_tolower(text, pg_mbcliplen(text, (int)strlen(text), MOST_COMPARED_BYTES),
                       DEFAULT_COLLATION_OID);

    size_t size = strlen(text);
    while (size > 0 && strchr(" \t\r\n", text[size - 1]))
        size--;
    return (Bytes){text, size};
}

/* The item with the smallest edit distance. The best so far bounds each later comparison. */
static uint32_t nearest_id(Values *items, const char *text)
{
    Bytes wanted = comparable(text);
    uint32_t nearest = items->first;
    int least = 4 * MOST_COMPARED_BYTES;
    MemoryContext caller = MemoryContextSwitchTo(items->space.scratch);

    for (uint32_t id = items->first; id < items->end && least > 0; id++) {
        Bytes other = comparable(spelling_of(items, id));
        int distance = varstr_levenshtein_less_equal(wanted.data, (int)wanted.size, other.data,
                                                     (int)other.size, 1, 1, 1, least - 1, true);

        nearest = distance < least ? id : nearest;
        least = Min(least, distance);
    }
    MemoryContextSwitchTo(caller);
    return nearest;
}

void advise_of_unknown_item(Values *items, const Parameter *parameter, const char *text,
                            size_t prefix)
{
    if (items->first >= items->end || !advice_is_due(UNKNOWN_ITEM))
        return;

    char *unknown = cited(text);
    char *level = pnstrdup(text, prefix);
    char *nearest = psprintf("%s%s", level, spelling_of(items, nearest_id(items, text + prefix)));
    advise(UNKNOWN_ITEM,
           psprintf("%s names %s, which is not in the source; the nearest item is %s",
                    parameter->name, unknown, cited(nearest)),
           "Spell the item as the source does, with its case and its spaces.");
}
