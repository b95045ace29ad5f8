/* frequent_itemsets, frequent_itemsets_by and apriori_gpu. */
#include "pg/input/search.h"

#include "mining/itemsets/itemsets.h"
#include "pg/output/renderers.h"
#include "pg/common/numerics.h"

static void mine_itemsets(Call *call, ItemsetMethod method)
{
    Thresholds thresholds = thresholds_from_arguments(call->arguments);
    Items items;

    if (method == BY_APRIORI)
        gpu_warm_up(&call->job.options);
    if (!read_frequent_baskets(call, &thresholds, &items))
        return;
    search_for_itemsets(&items, &thresholds, method);
    if (method == BY_APRIORI && call->job.options.device == DEVICE_AUTO && !call->job.used_gpu &&
        !counting_shards(call))
        ereport(NOTICE, errmsg("apriori_gpu ran on the CPU, as no GPU could be used"),
                errhint("See mine_devices(). Setting pg_mine.device to cpu silences this."));
}

static void frequent_itemsets(Call *call)
{
    mine_itemsets(call, BY_FRONTIER_EXPANSION);
}

DEFINE_MINER(frequent_itemsets, itemset_columns, frequent_itemsets)
DEFINE_MINER(frequent_itemsets_by, itemset_columns, frequent_itemsets)

static void apriori_gpu(Call *call)
{
    mine_itemsets(call, BY_APRIORI);
}

DEFINE_MINER(apriori_gpu, itemset_columns, apriori_gpu)

/* count_itemsets. */

static RENDERER(render_counted_length)
{
    return stored_value(result, 0);
}

static RENDERER(render_itemset_count)
{
    return stored_value(result, 1);
}

static const ResultColumn columns[] = {
    {"length", INT4OID, render_counted_length},
    {"itemsets", NUMERICOID, render_itemset_count},
    {0},
};

/* The numbers can have thousands of digits, so they are kept within the budget. */
static void keep_numeric(Call *call, Numeric *place, Datum value)
{
    Numeric number = DatumGetNumeric(value);

    *place = memcpy(job_resize(call->owner, *place, VARSIZE(number), 1), number, VARSIZE(number));
}

static Datum combine(PGFunction operation, Datum left, int64 right)
{
    return DirectFunctionCall2(operation, left, whole_numeric(right));
}

/* A family has (optional choose picked) members of each length. */
static void add_families(Call *call, HistogramEntry entry, uint32_t max_length, Numeric *totals)
{
    MemoryContext caller = MemoryContextSwitchTo(call->scratch);
    Numeric members = NULL;

    keep_numeric(call, &members, whole_numeric((int64)entry.times));
    for (uint32_t picked = 0; picked <= entry.optional && entry.fixed + picked <= max_length;
         picked++) {
        Numeric *total = &totals[entry.fixed + picked];
        Datum added = NumericGetDatum(members);

        keep_numeric(call, total,
                     *total ? DirectFunctionCall2(numeric_add, NumericGetDatum(*total), added)
                            : added);
        keep_numeric(call, &members,
                     combine(numeric_div_trunc,
                             combine(numeric_mul, added, entry.optional - picked), picked + 1));
        MemoryContextReset(call->scratch);
        job_poll(call->owner);
    }
    job_free(call->owner, members);
    MemoryContextSwitchTo(caller);
}

static void count_itemsets(Call *call)
{
    Thresholds thresholds = thresholds_from_arguments(call->arguments);
    const PatternQuery *query = &thresholds.query;
    Items items;
    uint32_t longest = 0;

    if (!read_frequent_baskets(call, &thresholds, &items))
        return;

    Histogram histogram = search_for_lengths(&items, query);
    for (size_t i = 0; i < histogram.count; i++)
        longest = Max(longest,
                      Min(histogram.data[i].fixed + histogram.data[i].optional, query->max_length));

    Numeric *totals = NEW_ZEROED(call->owner, Numeric, longest + 1);
    for (size_t i = 0; i < histogram.count; i++)
        add_families(call, histogram.data[i], longest, totals);
    call->job.options.max_results = 0;
    for (uint32_t length = query->min_length; length <= longest; length++)
        if (totals[length])
            write_values(call->owner, (IdSpan){0},
                         (Datum[]){Int32GetDatum((int32)length), NumericGetDatum(totals[length])},
                         (Oid[]){INT4OID, NUMERICOID}, 2);
}

DEFINE_MINER(count_itemsets, columns, count_itemsets)
