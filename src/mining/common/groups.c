/* Large groups run in turn, on all threads or a GPU. The others are child jobs, side by side. */
#include "mining/common/groups.h"

#include "containers/sort.h"
#include "runtime/child_jobs.h"

/* From so many entries on, a group keeps all threads busy, however large the others are. */
#define LARGE_GROUP_ENTRIES MEGABYTE

/* Where a higher count is needed, long baskets seldom share enough to be worth an early look. */
#define SCREENED_UP_TO_COUNT 16

#define SHORT_ROW_IDS 64

typedef struct Seen {
    uint32_t own_id; /* NULL_ID between groups */
    uint32_t last_list;
} Seen;

/* One thread's room for a small group, in which the ids are numbered anew. */
typedef struct GroupScratch {
    _Alignas(CACHE_LINE) Seen *seen; /* by the source's id */
    IdVector starts;
    IdVector ids;
    ByteVector attributes[ROLE_COUNT];
    Column columns[ROLE_COUNT];
    IdVector source_ids; /* by own id, like the next two */
    IdVector counts;
    IdVector items;
} GroupScratch;

typedef struct Grouping {
    const ItemView *source;
    const GroupQuery *query;
    Sink sink;
    InvertedIndex members;
    uint64_t *entries; /* per group */
    GroupScratch *scratch;
    PartMiner mine;
} Grouping;

/* Where one group's findings go. */
typedef struct GroupOutput {
    Sink sink;
    const uint32_t *source_items;
    uint32_t group;
} GroupOutput;

IdSpan part_items(Worker *owner, const Part *part, IdSpan items)
{
    uint32_t *own = NEW(owner, uint32_t, (size_t)items.count + 1);
    uint32_t count = 0;

    for (uint32_t i = 0; i < items.count; i++) {
        own[count] = part_item(part, items.ids[i]);
        count += own[count] != NO_ID;
    }
    return (IdSpan){own, count};
}

static IdSpan in_source_items(const GroupOutput *output, IdSpan ids, uint32_t *room)
{
    for (uint32_t i = 0; i < ids.count; i++)
        room[i] = output->source_items[item_of(ids.ids[i])] | (ids.ids[i] & NEW_STEP);
    return (IdSpan){room, ids.count};
}

/* Gives a group's finding the source's items and its group. */
static void pass_on(Worker *worker, void *context, const Finding *finding)
{
    const GroupOutput *output = context;
    size_t count = (size_t)finding->ids.count + finding->other_ids.count;
    uint32_t short_row[SHORT_ROW_IDS];
    uint32_t *room = count <= SHORT_ROW_IDS ? short_row : NEW(worker, uint32_t, count);
    Finding row = *finding;

    row.ids = in_source_items(output, finding->ids, room);
    row.other_ids = in_source_items(output, finding->other_ids, room + row.ids.count);
    row.group = output->group;
    sink_put(worker, output->sink, &row);
    if (room != short_row)
        job_free(worker, room);
}

/*
 * Lists the ids that can be in a result, in the order of their items. If k single items are
 * results, no later one of the lowest count is in any.
 */
static size_t pick_ids(Worker *owner, const Thresholds *thresholds, IdSpan counts,
                       const uint32_t *items, uint32_t min_count, uint64_t *picked)
{
    uint64_t k = thresholds->singles_are_results ? thresholds->query.top_k : 0;
    size_t count = 0;
    size_t higher = 0;
    size_t kept = 0;

    for (uint32_t id = 0; id < counts.count; id++) {
        picked[count] = id_pair(items[id], id);
        count += counts.ids[id] >= min_count;
        higher += counts.ids[id] > min_count;
    }
    sort_words(owner, picked, count);
    for (size_t i = 0; i < count; i++)
        if (k == 0 || counts.ids[(uint32_t)picked[i]] > min_count || higher++ < k)
            picked[kept++] = picked[i];
    return kept;
}

/* Gives the part's query the part's own items. Returns false if it lacks what a result needs. */
static bool translate_query(Worker *owner, Part *part)
{
    PatternQuery *query = &part->query;
    PatternQuery given = *query;

    if (given.containing.count > 0)
        query->containing = part_items(owner, part, given.containing);
    if (given.containing_any.count > 0)
        query->containing_any = part_items(owner, part, given.containing_any);
    if (given.conflicts) {
        Conflicts *conflicts = NEW(owner, Conflicts, 1);

        *conflicts = *given.conflicts;
        conflicts->source_items = part->source_items;
        query->conflicts = conflicts;
    }
    return query->containing.count == given.containing.count &&
           (query->containing_any.count > 0) == (given.containing_any.count > 0);
}

/* `items` has the source's item for each id of the lists. `counts` is 0 where that is NO_ID. */
static void mine_lists(Worker *owner, const Grouping *grouping, uint32_t group,
                       const Dataset *lists, const uint32_t *items, IdSpan counts)
{
    const Thresholds *thresholds = &grouping->query->thresholds;
    Part part = {.query = thresholds->query};
    uint64_t *picked = NEW(owner, uint64_t, (size_t)counts.count + 1);

    part.query.min_count = needed_count(owner, thresholds, counts, lists->count);

    size_t count = pick_ids(owner, thresholds, counts, items, part.query.min_count, picked);
    if (count == 0)
        return;

    uint32_t *item_of_id = new_id_map(owner, counts.count + count);
    uint32_t *source_items = item_of_id + counts.count;
    for (uint32_t item = 0; item < count; item++) {
        item_of_id[(uint32_t)picked[item]] = item;
        source_items[item] = (uint32_t)(picked[item] >> 32);
    }
    part.view = view_create(owner, lists, item_of_id, count);
    part.source_items = source_items;
    part.sink = (Sink){pass_on, &(GroupOutput){grouping->sink, source_items, group},
                       grouping->sink.capacity};
    if (translate_query(owner, &part))
        grouping->mine(owner, &part, grouping->query->context);
}

/* A large group gets a copy of its lists, with the source's ids. */
static void mine_large_group(Worker *owner, const Grouping *grouping, uint32_t group)
{
    const ItemView *source = grouping->source;
    Dataset lists =
        dataset_select(owner, source->dataset, lists_holding(&grouping->members, group));
    uint32_t *counts = NEW(owner, uint32_t, lists.id_count);

    for (size_t id = 0; id < lists.id_count; id++)
        counts[id] = source->item_of_id[id] == NO_ID ? 0 : lists.id_counts[id];
    mine_lists(owner, grouping, group, &lists, source->item_of_id,
               (IdSpan){counts, (uint32_t)lists.id_count});
}

static void make_room(Worker *host, const Dataset *source, GroupScratch *scratch, size_t lists,
                      size_t entries)
{
    if (!scratch->seen)
        scratch->seen = NEW_ZEROED(host, Seen, source->id_count);
    VECTOR_RESERVE(host, &scratch->starts, lists + 1);
    VECTOR_RESERVE(host, &scratch->source_ids, entries + 1);
    VECTOR_RESERVE(host, &scratch->counts, entries + 1);
    VECTOR_RESERVE(host, &scratch->items, entries + 1);
    scratch->columns[ITEM_COLUMN] =
        (Column){VECTOR_RESERVE(host, &scratch->ids, entries), sizeof(uint32_t)};
    for (int i = FIRST_ATTRIBUTE; i < source->format.column_count; i++) {
        size_t width = source->columns[i].width;

        scratch->columns[i] =
            (Column){VECTOR_RESERVE(host, &scratch->attributes[i], entries * width), width};
    }
}

/* Copies the lists end to end, with the source's ids. */
static void gather_lists(const Dataset *source, IdSpan lists, GroupScratch *scratch)
{
    uint32_t *starts = scratch->starts.data;

    starts[0] = 0;
    for (uint32_t at = 0; at < lists.count; at++) {
        IdList list = dataset_list(source, lists.ids[at]);

        for (int i = 0; i < source->format.column_count; i++)
            __builtin_prefetch(
                column_from(source->columns[i], dataset_start(source, lists.ids[at])).data);
        starts[at + 1] = starts[at] + list.length;
    }
    for (uint32_t at = 0; at < lists.count; at++) {
        IdList list = dataset_list(source, lists.ids[at]);

        for (uint32_t i = 0; i < list.length; i++)
            scratch->ids.data[starts[at] + i] = list_id(list, i);
        for (int i = FIRST_ATTRIBUTE; i < source->format.column_count; i++)
            memcpy((void *)column_from(scratch->columns[i], starts[at]).data,
                   column_from(source->columns[i], dataset_start(source, lists.ids[at])).data,
                   list.length * source->columns[i].width);
    }
}

/*
 * Numbers the gathered ids from 1 as they appear, and counts them. Returns the end of the numbers.
 */
static uint32_t renumber_ids(const ItemView *source, size_t list_count, GroupScratch *scratch)
{
    uint32_t *ids = scratch->ids.data;
    uint32_t *source_ids = scratch->source_ids.data;
    uint32_t *counts = scratch->counts.data;
    uint32_t *items = scratch->items.data;
    uint32_t end = NULL_ID + 1;

    for (uint32_t list = 0, entry = 0; list < list_count; list++) {
        for (; entry < scratch->starts.data[list + 1]; entry++) {
            Seen *seen = &scratch->seen[ids[entry]];

            if (seen->own_id == NULL_ID) {
                source_ids[end] = ids[entry];
                counts[end] = 0;
                *seen = (Seen){end++, NO_ID};
            }
            counts[seen->own_id] += seen->last_list != list;
            seen->last_list = list;
            ids[entry] = seen->own_id;
        }
    }
    items[NULL_ID] = NO_ID;
    counts[NULL_ID] = 0;
    for (uint32_t id = NULL_ID + 1; id < end; id++) {
        scratch->seen[source_ids[id]].own_id = NULL_ID;
        items[id] = source->item_of_id[source_ids[id]];
        counts[id] = items[id] == NO_ID ? 0 : counts[id];
    }
    return end;
}

/*
 * A small group gets its ids numbered anew, so that no array is as long as the source's catalogue.
 */
static void mine_group(Worker *owner, Worker *host, void *argument, uint32_t group)
{
    const Grouping *grouping = argument;
    const Dataset *source = grouping->source->dataset;
    GroupScratch *scratch = &grouping->scratch[host->index];
    IdSpan members = lists_holding(&grouping->members, group);

    if (owner == host) {
        mine_large_group(owner, grouping, group);
        return;
    }
    make_room(host, source, scratch, members.count, grouping->entries[group]);
    gather_lists(source, members, scratch);

    uint32_t id_count = renumber_ids(grouping->source, members.count, scratch);
    Dataset lists = dataset_assemble(source->format, members.count,
                                     (Column){scratch->starts.data, sizeof(uint32_t)},
                                     scratch->columns, scratch->counts.data, id_count);
    job_tick(owner, 10 * grouping->entries[group]);
    mine_lists(owner, grouping, group, &lists, scratch->items.data,
               (IdSpan){scratch->counts.data, id_count});
}

/* Lists each group's lists, and counts its entries. */
static void list_members(Worker *owner, Grouping *grouping)
{
    const Dataset *source = grouping->source->dataset;
    const GroupQuery *query = grouping->query;
    const uint32_t *group_of_list = source->list_columns[ROLE_GROUP];
    uint32_t *sizes = NEW_ZEROED(owner, uint32_t, query->group_count);
    uint32_t *members = NEW(owner, uint32_t, source->count);

    for (size_t list = 0; list < source->count; list++) {
        sizes[group_of_list[list]]++;
        grouping->entries[group_of_list[list]] += dataset_list(source, list).length;
        job_tick(owner, 3);
    }

    uint32_t *cursors = list_cursors(owner, sizes, query->group_count);
    for (uint32_t list = 0; list < source->count; list++) {
        members[cursors[group_of_list[list] + 1]++] = list;
        job_tick(owner, 5);
    }
    job_free(owner, sizes);
    grouping->members = (InvertedIndex){cursors, members};
}

/* The groups that have enough lists, the one with the most entries first. */
static IdSpan order_groups(Worker *owner, const Grouping *grouping)
{
    size_t group_count = grouping->query->group_count;
    Keyed *sizes = NEW(owner, Keyed, group_count);
    uint32_t *order = NEW(owner, uint32_t, group_count);
    uint32_t count = 0;

    for (uint32_t group = 0; group < group_count; group++)
        if (lists_holding(&grouping->members, group).count >= grouping->query->min_total &&
            (!grouping->query->is_wanted || grouping->query->is_wanted[group]))
            sizes[count++] = (Keyed){~grouping->entries[group], group};
    sort_keyed(owner, sizes, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = sizes[i].value;
    job_free(owner, sizes);
    return (IdSpan){order, count};
}

/* Screens the groups in which a few long lists are enough to make a result. */
static void screen_groups(Worker *owner, Grouping *grouping, IdSpan order)
{
    const Thresholds *thresholds = &grouping->query->thresholds;
    uint32_t length = alarming_length(&thresholds->query, grouping->sink.capacity);
    IdVector suspects = {0};

    for (uint32_t i = order.count; length < UINT32_MAX && i-- > 0;) {
        IdSpan lists = lists_holding(&grouping->members, order.ids[i]);
        uint64_t needed =
            MAX(thresholds->min_count, count_for_support(thresholds->minsup, lists.count));
        uint32_t long_ones = 0;

        for (uint32_t at = 0; needed <= SCREENED_UP_TO_COUNT && at < lists.count; at++)
            long_ones += dataset_list(grouping->source->dataset, lists.ids[at]).length >= length;
        if (long_ones > 0 && long_ones >= needed &&
            grouping->entries[order.ids[i]] < LARGE_GROUP_ENTRIES)
            VECTOR_PUSH(owner, &suspects, order.ids[i]);
        job_tick(owner, 5 * (size_t)lists.count + 20);
    }
    grouping->mine = grouping->query->screen;
    if (suspects.count > 0)
        run_child_jobs(owner, (IdSpan){suspects.data, (uint32_t)suspects.count}, 0, mine_group,
                       grouping);
    job_free(owner, suspects.data);
}

void groups_mine(Worker *owner, const ItemView *source, const GroupQuery *query, Sink sink)
{
    Job *job = owner->job;
    Grouping grouping = {source, query, sink,
                         .entries = NEW_ZEROED(owner, uint64_t, query->group_count),
                         .scratch = NEW_PER_WORKER(owner, GroupScratch)};

    list_members(owner, &grouping);

    IdSpan order = order_groups(owner, &grouping);
    size_t large_from =
        MIN(dataset_entries(source->dataset) / 2 / (size_t)job->threads, LARGE_GROUP_ENTRIES);
    size_t large = order.count > 0 && job->options.device == DEVICE_GPU;
    while (large < order.count && grouping.entries[order.ids[large]] >= large_from)
        large++;
    if (query->screen)
        screen_groups(owner, &grouping, order);
    grouping.mine = query->mine;
    run_child_jobs(owner, order, large, mine_group, &grouping);
    job_name_algorithm(owner, "%zu of %u groups side by side%s%s", order.count - large, order.count,
                       job->algorithm[0] ? ", the others by " : "", job->algorithm);
}
