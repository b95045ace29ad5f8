/* The kernels of the search by levels, in the order in which a batch runs them. */
#pragma once

#include "mining/common/conflict_tags.h"
#include "mining/itemsets/gpu/level_data.h"

/* A counted cell that has become a candidate or a closure item holds this and that member's number.
 */
#define BECAME_MEMBER 0x80000000U

/* What a partner costs as lists, in units of one word of one cell. */
#define PARTNER_COST 16
#define MOST_WORDS_PER_CLASS_OCCURRENCE 4

ANY_DEVICE uint32_t class_first(LevelClass of)
{
    return of.end - of.size;
}

/* Root rows are members too. Only those of the cut get occurrences. */
ANY_DEVICE void make_root(const LevelLaunch *launch, size_t index)
{
    uint32_t count = launch->to.member_count;
    bool is_row = index >= launch->cut.first_row && index < launch->cut.end_row;
    Sums place = {is_row && !launch->root_words ? AT(launch, column_counts)[index] : 0, 0};

    AT(launch, to.places)[index] = place;
    if (index < count) {
        Member member = {(uint32_t)index, AT(launch, column_counts)[index], 0, 0, CANDIDATE, 0, 0};

        AT(launch, to.members)[index] = member;
    } else {
        LevelClass all = {count,
                          count,
                          count,
                          0,
                          launch->root_perfect,
                          launch->root_words,
                          (uint16_t)(launch->root_words ? AS_BITMAPS : AS_LISTS),
                          0,
                          0};

        *AT(launch, to.classes) = all;
    }
}

ANY_DEVICE void list_occurrence(const LevelLaunch *launch, uint32_t index, uint32_t segment,
                                uint32_t partners)
{
    GLOBAL Member *member = &AT(launch, to.members)[index];
    SegmentOccurrence occurrence = {segment, index + 1};

    AT(launch, to.occurrences)
    [AT(launch, to.places)[index].first + shared_add(&member->listed, 1)] = occurrence;
    shared_add_wide(&member->partners, partners);
}

/* An element is an entry, and the first of each segment does the work. */
ANY_DEVICE void list_root(const LevelLaunch *launch, size_t segment)
{
    GLOBAL const uint32_t *entries = AT(launch, to.entries) + segment;
    uint32_t length = 0;
    uint32_t kept = 0;
    uint32_t lowest = NO_ID;

    if (segment > 0 && !(entries[-1] & LAST_ENTRY))
        return;
    do {
        kept += (entries[length] & ~LAST_ENTRY) < launch->to.member_count;
        lowest = MIN(lowest, entries[length] & ~LAST_ENTRY);
    } while (!(entries[length++] & LAST_ENTRY));
    for (uint32_t i = 0; kept > 1 && i < length; i++) {
        uint32_t member = entries[i] & ~LAST_ENTRY;

        if (member >= launch->cut.first_row && member < launch->cut.end_row &&
            (member != lowest || launch->target != TARGET_ALL))
            list_occurrence(launch, member, (uint32_t)segment, kept - 1);
    }
}

/*
 * If a dense class's candidates are frequent together, only that set can be maximal. Its last
 * candidate then gets just their common baskets, and will find all the others perfect.
 */
ANY_DEVICE void look_ahead_in_class(const LevelLaunch *launch, size_t index)
{
    const LevelClass own = AT(launch, to.classes)[index];

    if (own.form != AS_BITMAPS || own.candidates < 3)
        return;

    GLOBAL Member *members = AT(launch, to.members) + class_first(own);
    GLOBAL uint64_t *bitmaps =
        AT(launch, to.bitmaps) + AT(launch, to.places)[class_first(own)].second;
    uint32_t last = own.size - 1;
    uint32_t count = 0;
    while (members[last].kind != CANDIDATE)
        last--;
    for (int writes = 0; writes <= (count >= launch->min_count); writes++) {
        for (GLOBAL uint64_t *row = bitmaps; row < bitmaps + (size_t)own.words * own.size;
             row += own.size) {
            uint64_t common = row[last];

            for (uint32_t i = last; common && i-- > 0;)
                common &= members[i].kind == CANDIDATE ? row[i] : UINT64_MAX;
            if (writes)
                row[last] = common;
            else
                count += bit_count(common);
        }
    }
    if (count < launch->min_count)
        return;
    members[last].count = count;
    for (uint32_t i = 0; i < last; i++)
        members[i].kind = members[i].kind == CANDIDATE ? (uint32_t)ABSORBED : members[i].kind;
}

/* How many members of its class a row is counted with: those before it, or with closure items all.
 */
ANY_DEVICE uint32_t row_width(const LevelLaunch *launch, GLOBAL const LevelClass *own, uint32_t row)
{
    return launch->target == TARGET_ALL ? row - class_first(*own) : own->size;
}

/* Whether such a pattern, with `candidates` more to come, can give a result. */
ANY_DEVICE bool may_give_result(const LevelLaunch *launch, uint32_t count, uint32_t fixed,
                                uint32_t perfect, uint32_t candidates)
{
    return admits(launch->admission, count, fixed + (launch->target == TARGET_ALL ? 0 : perfect)) &&
           fixed + perfect + candidates >= launch->admission.min_length;
}

/* Here `fixed` is that of the members of `to`. */
ANY_DEVICE void price_member(const LevelLaunch *launch, size_t index)
{
    Sums cost = {0, 0};

    if (index < launch->to.member_count) {
        GLOBAL const Member *member = &AT(launch, to.members)[index];
        GLOBAL const LevelClass *own = &AT(launch, to.classes)[member->class_index];
        uint64_t width = row_width(launch, own, (uint32_t)index);

        if (member->kind == CANDIDATE && own->form >= AS_LISTS &&
            may_give_result(launch, member->count, launch->fixed + (launch->target == TARGET_ALL),
                            own->perfect, (uint32_t)index - class_first(*own))) {
            cost.first =
                own->form == AS_LISTS ? MIN(width, member->partners + member->partners / 4) : width;
            cost.second = own->form == AS_LISTS ? PARTNER_COST * member->partners + member->count
                                                : width * own->words;
        }
    }
    cost.first++; /* for the row itself, so that cells also bound a batch's rows */
    AT(launch, to.costs)[index] = cost;
}

/* Takes as many of the rows of `cut` as are affordable, but at least one. */
ANY_DEVICE void cut_batch(const LevelLaunch *launch, size_t only)
{
    GLOBAL const Sums *costs = AT(launch, from.costs);
    GLOBAL const Sums *places = AT(launch, from.places);
    uint32_t first = launch->cut.first_row + (uint32_t)only;
    uint32_t end = first + 1;

    for (uint32_t left = launch->cut.end_row - first; left > 1; left -= left / 2)
        if (costs[end + left / 2].first - costs[first].first <= launch->most.first &&
            costs[end + left / 2].second - costs[first].second <= launch->most.second)
            end += left / 2;

    LevelCut cut = {first,
                    end,
                    costs[first].first,
                    costs[end].first - costs[first].first,
                    places[first].first,
                    places[end].first - places[first].first,
                    places[end].second - places[first].second};
    AT(launch, summary)->cut = cut;
}

/* A row's cells among those of the batch. */
typedef struct RowTable {
    uint32_t row;
    uint32_t first_member;
    uint32_t width;
    uint32_t first_cell;
    uint32_t cells;
} RowTable;

ANY_DEVICE GLOBAL const LevelClass *class_of_row(const LevelLaunch *launch, uint32_t row)
{
    return &AT(launch, from.classes)[AT(launch, from.members)[row].class_index];
}

ANY_DEVICE RowTable row_table(const LevelLaunch *launch, uint32_t row)
{
    GLOBAL const Sums *costs = AT(launch, from.costs) + row;
    GLOBAL const LevelClass *own = class_of_row(launch, row);
    RowTable table = {row, class_first(*own), row_width(launch, own, row),
                      (uint32_t)(costs[0].first - launch->cut.first_cell),
                      (uint32_t)(costs[1].first - costs[0].first - 1)};

    return table;
}

ANY_DEVICE RowTable table_with_cell(const LevelLaunch *launch, size_t cell)
{
    uint32_t row = launch->cut.first_row;

    for (uint32_t left = launch->cut.end_row - row; left > 1; left -= left / 2)
        if (AT(launch, from.costs)[row + left / 2].first <= launch->cut.first_cell + cell)
            row += left / 2;
    return row_table(launch, row);
}

/* The count of the row with an entry's member, or NULL if those two are not counted. */
ANY_DEVICE GLOBAL uint32_t *cell_of(const LevelLaunch *launch, const RowTable *table,
                                    uint32_t entry, bool is_new)
{
    uint32_t offset = (entry & ~LAST_ENTRY) - table->first_member;
    GLOBAL uint32_t *keys = AT(launch, keys) + table->first_cell;
    uint32_t at = offset;

    if (offset >= table->width || (entry & ~LAST_ENTRY) == table->row)
        return NULL;
    if (table->cells < table->width) {
        at = (uint32_t)((uint64_t)(offset * 0x9E3779B1U) * table->cells >> 32);
        while (is_new ? !shared_claim(keys + at, offset + 1) : keys[at] != offset + 1)
            at = at + 1 < table->cells ? at + 1 : 0;
    }
    return AT(launch, counts) + table->first_cell + at;
}

ANY_DEVICE void tally_occurrence(const LevelLaunch *launch, size_t index)
{
    SegmentOccurrence own = AT(launch, from.occurrences)[launch->cut.first_occurrence + index];

    if (own.member == 0)
        return;

    RowTable table = row_table(launch, own.member - 1);
    GLOBAL const uint32_t *next = AT(launch, from.entries) + own.segment;
    for (uint32_t entry = 0; table.cells > 0 && !(entry & LAST_ENTRY);) {
        GLOBAL uint32_t *count = cell_of(launch, &table, entry = *next++, true);

        if (count)
            shared_add(count, 1);
    }
}

/* The first word of the bitmap of a member of `from`. */
ANY_DEVICE GLOBAL const uint64_t *member_bitmap(const LevelLaunch *launch, const LevelClass *own,
                                                uint32_t member)
{
    return AT(launch, from.bitmaps) + AT(launch, from.places)[class_first(*own)].second +
           (member - class_first(*own));
}

ANY_DEVICE void count_cell(const LevelLaunch *launch, size_t cell)
{
    RowTable table = table_with_cell(launch, cell);
    const LevelClass own = *class_of_row(launch, table.row);
    uint32_t partner = table.first_member + (uint32_t)(cell - table.first_cell);
    uint32_t count = 0;

    if (own.form != AS_BITMAPS || cell - table.first_cell == table.cells || partner == table.row ||
        AT(launch, from.members)[partner].kind == PERFECT)
        return;

    GLOBAL const uint64_t *a = member_bitmap(launch, &own, table.row);
    GLOBAL const uint64_t *b = member_bitmap(launch, &own, partner);
    for (size_t word = 0; word < own.words; word++)
        count += bit_count(a[word * own.size] & b[word * own.size]);
    AT(launch, counts)[cell] = count;
}

/* The member of `from` that a counted cell pairs its row with. */
ANY_DEVICE uint32_t partner_of_cell(const LevelLaunch *launch, const RowTable *table, uint32_t cell)
{
    return table->first_member +
           (table->cells < table->width ? AT(launch, keys)[cell] - 1 : cell - table->first_cell);
}

/* Clears the count of a pair that conflicts, so that it becomes no member and is never extended. */
ANY_DEVICE void drop_conflict(const LevelLaunch *launch, size_t cell)
{
    if (AT(launch, counts)[cell] < launch->min_count)
        return;

    RowTable table = table_with_cell(launch, cell);
    GLOBAL const Member *members = AT(launch, from.members);
    GLOBAL const uint32_t *items = AT(launch, column_items);
    uint32_t partner = partner_of_cell(launch, &table, (uint32_t)cell);

    if (tags_conflict(AT(launch, tag_starts), AT(launch, tags), launch->tagged_items,
                      items[members[table.row].column], items[members[partner].column]))
        AT(launch, counts)[cell] = 0;
}

ANY_DEVICE void make_member(const LevelLaunch *launch, size_t index)
{
    Hit hit = AT(launch, hits)[index];
    RowTable table = table_with_cell(launch, hit.cell);
    uint32_t source = partner_of_cell(launch, &table, hit.cell);
    GLOBAL const Member *partner = &AT(launch, from.members)[source];
    bool is_closure_item = source > table.row || partner->kind == CLOSURE_ITEM;
    bool is_perfect = hit.count == AT(launch, from.members)[table.row].count;
    Member member = {partner->column,
                     hit.count,
                     table.row - launch->cut.first_row,
                     source,
                     (uint32_t)(is_perfect        ? PERFECT
                                : is_closure_item ? CLOSURE_ITEM
                                                  : CANDIDATE),
                     0,
                     0};
    GLOBAL LevelClass *own = &AT(launch, to.classes)[member.class_index];

    AT(launch, to.members)[index] = member;
    shared_raise(&own->end, (uint32_t)index + 1);
    shared_add(&own->size, 1);
    if (is_perfect && is_closure_item)
        own->has_perfect_closure_item = true;
    if (is_perfect) {
        shared_add(&own->own_perfect, 1);
        return;
    }
    if (!is_closure_item)
        shared_add(&own->candidates, 1);
    shared_add_wide(&own->occurrences, hit.count);
    AT(launch, counts)[hit.cell] = BECAME_MEMBER | (uint32_t)index;
}

ANY_DEVICE ClassForm cheapest_form(const LevelLaunch *launch, GLOBAL const LevelClass *own,
                                   GLOBAL const Member *row, GLOBAL const LevelClass *above)
{
    float occurrences = (float)own->occurrences;
    float size = (float)own->size;
    float words = (float)own->words;

    if (own->has_perfect_closure_item || own->candidates == 0 ||
        !may_give_result(launch, row->count - 1, launch->fixed + 1, own->perfect,
                         own->candidates - 1))
        return UNWANTED;
    if (own->size - own->own_perfect == 1 ||
        (launch->target == TARGET_ALL &&
         !admits(launch->admission, row->count - 1, launch->fixed + 2)))
        return AS_COUNTS;
    return above->form == AS_BITMAPS ||
                   (!launch->keeps_lists &&
                    size * words <= MOST_WORDS_PER_CLASS_OCCURRENCE * occurrences &&
                    size * size * (words + 2) <
                        PARTNER_COST * occurrences * (occurrences / (float)row->listed + 4))
               ? AS_BITMAPS
               : AS_LISTS;
}

/* Notes whether the row's own pattern is a result, and gives its class a form. */
ANY_DEVICE void classify_row(const LevelLaunch *launch, size_t index)
{
    GLOBAL const Member *row = &AT(launch, from.members)[launch->cut.first_row + index];
    GLOBAL const LevelClass *above = &AT(launch, from.classes)[row->class_index];
    GLOBAL LevelClass *own = &AT(launch, to.classes)[index];
    GLOBAL LevelSummary *summary = AT(launch, summary);

    if (row->kind != CANDIDATE || above->form == UNWANTED)
        return;
    own->perfect = above->perfect + own->own_perfect;
    own->words = above->form == AS_BITMAPS ? above->words : (row->listed + 63) / 64;
    own->form = (uint16_t)cheapest_form(launch, own, row, above);
    if (own->has_perfect_closure_item ||
        (launch->target == TARGET_MAXIMAL && own->size > own->own_perfect) ||
        !may_give_result(launch, row->count, launch->fixed, own->perfect, 0))
        return;
    if (launch->takes_histogram && own->perfect < HISTOGRAM_BINS) {
        count_in_bin(summary->histogram, own->perfect);
        return;
    }
    AT(launch, results)[take_places(&summary->results, 1)] = (uint32_t)index;
    if (own->perfect > launch->root_perfect)
        shared_raise(&summary->most_perfect, own->perfect);
}

ANY_DEVICE void measure_member(const LevelLaunch *launch, size_t index)
{
    Sums place = {0, 0};

    if (index < launch->to.member_count) {
        GLOBAL const Member *member = &AT(launch, to.members)[index];
        GLOBAL const LevelClass *own = &AT(launch, to.classes)[member->class_index];

        place.first = own->form == AS_LISTS && member->kind != PERFECT ? member->count : 0;
        place.second = own->form == AS_BITMAPS ? own->words : 0;
    }
    AT(launch, to.places)[index] = place;
}

/* The member of `to` that an entry of the row's segment has become, or NO_ID. */
ANY_DEVICE uint32_t member_from(const LevelLaunch *launch, const RowTable *table, uint32_t entry)
{
    GLOBAL const uint32_t *cell = cell_of(launch, table, entry, false);

    return cell && *cell & BECAME_MEMBER ? *cell & ~BECAME_MEMBER : NO_ID;
}

ANY_DEVICE void deliver_segment(const LevelLaunch *launch, const RowTable *table,
                                GLOBAL const uint32_t *entries)
{
    uint32_t kept = 0;
    uint32_t lowest = NO_ID;

    for (uint32_t i = 0; i == 0 || !(entries[i - 1] & LAST_ENTRY); i++) {
        uint32_t member = member_from(launch, table, entries[i]);

        kept += member != NO_ID;
        lowest = MIN(lowest, member);
    }
    if (kept < 2)
        return;

    uint32_t segment = take_places(&AT(launch, summary)->entries, kept);
    for (uint32_t written = 0; written < kept; entries++) {
        uint32_t member = member_from(launch, table, *entries);

        if (member == NO_ID)
            continue;
        AT(launch, to.entries)[segment + written] = member | (written + 1 == kept ? LAST_ENTRY : 0);
        written++;
        if (launch->target == TARGET_ALL ? member != lowest
                                         : AT(launch, to.members)[member].kind == CANDIDATE)
            list_occurrence(launch, member, segment, kept - 1);
    }
}

/* Writes one basket of a sparse row's class, as a segment or as a bit of each bitmap. */
ANY_DEVICE void deliver_occurrence(const LevelLaunch *launch, size_t index)
{
    size_t place = launch->cut.first_occurrence + index;
    SegmentOccurrence occurrence = AT(launch, from.occurrences)[place];

    if (occurrence.member == 0)
        return;

    uint32_t row = occurrence.member - 1;
    const LevelClass own = AT(launch, to.classes)[row - launch->cut.first_row];
    if (own.form < AS_LISTS)
        return;

    GLOBAL const uint32_t *next = AT(launch, from.entries) + occurrence.segment;
    RowTable table = row_table(launch, row);
    if (own.form == AS_LISTS) {
        deliver_segment(launch, &table, next);
        return;
    }

    size_t bit = place - AT(launch, from.places)[row].first;
    GLOBAL uint64_t *words = AT(launch, to.bitmaps) +
                             AT(launch, to.places)[class_first(own)].second + bit / 64 * own.size;
    for (uint32_t entry = 0; !(entry & LAST_ENTRY);) {
        uint32_t member = member_from(launch, &table, entry = *next++);

        if (member != NO_ID)
            shared_set_bit(words + (member - class_first(own)), bit % 64);
    }
}

/* Writes the bitmap of a member of a dense row's class. */
ANY_DEVICE void intersect_member(const LevelLaunch *launch, size_t index)
{
    const Member member = AT(launch, to.members)[index];
    const LevelClass own = AT(launch, to.classes)[member.class_index];
    uint32_t row = launch->cut.first_row + member.class_index;
    const LevelClass above = *class_of_row(launch, row);

    if (own.form != AS_BITMAPS || above.form != AS_BITMAPS || member.kind == PERFECT)
        return;

    GLOBAL const uint64_t *a = member_bitmap(launch, &above, row);
    GLOBAL const uint64_t *b = member_bitmap(launch, &above, member.source);
    GLOBAL uint64_t *out = AT(launch, to.bitmaps) + AT(launch, to.places)[class_first(own)].second +
                           (index - class_first(own));
    for (size_t word = 0; word < own.words; word++)
        out[word * own.size] = a[word * above.size] & b[word * above.size];
}

/* Collects a result's columns on the way from its class up to the root. */
ANY_DEVICE void write_record(const LevelLaunch *launch, size_t index)
{
    LevelLaunch step;
    uint32_t class_index = AT(launch, results)[index];
    uint32_t perfect = AT(launch, to.classes)[class_index].perfect - launch->root_perfect;
    GLOBAL uint32_t *record =
        AT(launch, records) +
        take_places(&AT(launch, summary)->record_ids, RECORD_HEADER + launch->depth + perfect);
    GLOBAL uint32_t *next_perfect = record + RECORD_HEADER + launch->depth;

    step.pool = launch->pool;
    record[RECORD_PERFECT] = perfect;
    for (uint32_t level = launch->depth; level > 0; level--) {
        step.to = AT(launch, path)[level];
        step.from = AT(launch, path)[level - 1];

        GLOBAL const LevelClass *own = &AT(&step, to.classes)[class_index];
        GLOBAL const Member *row = &AT(&step, from.members)[step.to.first_parent + class_index];
        GLOBAL const Member *member = AT(&step, to.members) + class_first(*own);
        for (uint32_t left = own->own_perfect; left > 0; left--, member++) {
            while (member->kind != PERFECT)
                member++;
            *next_perfect++ = member->column;
        }
        if (level == launch->depth)
            record[RECORD_COUNT] = row->count;
        record[RECORD_HEADER + level - 1] = row->column;
        class_index = row->class_index;
    }
}
