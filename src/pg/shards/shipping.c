/*
 * An integer attribute travels as its distance from the one before. Any other value travels as text
 * when it first occurs, and from then on as its number.
 */
#include "pg/shards/shipping.h"

/* A round trip's replies may all wait in the engine at once. */
#define TRIP_BYTES (64 * MEGABYTE)
#define MOST_REPLY_BYTES (16 * MEGABYTE)
#define LEAST_REPLY_BYTES (16 * KILOBYTE)

void serialize_value(MessageWriter *out, Values *values, uint32_t id)
{
    serialize_text(out, values_text(values, id));
    MemoryContextReset(values->space.scratch);
}

uint32_t deserialize_value(ChunkReader *in, Values *values, Dictionary *dictionary)
{
    MemoryContext caller = MemoryContextSwitchTo(values->space.scratch);
    uint32_t id = values_add(values, dictionary, values_parse(values, deserialize_text(in)));

    MemoryContextSwitchTo(caller);
    MemoryContextReset(values->space.scratch);
    return id;
}

/* Whether every item's number, which is 1 more than the item, fits two bytes. */
static bool has_narrow_items(size_t item_count)
{
    return item_count < UINT16_MAX;
}

/* NULL if the attribute's numbers stand for themselves. */
static Values *coded_values(Input *input, Role role)
{
    Values *values = input_values(input, role);

    return values && (!values->is_integer || values->is_id) ? values : NULL;
}

/* 0 is NULL, and the number after the last one that was sent brings a new value. */
static void serialize_coded(MessageWriter *out, Values *values, uint64_t field, uint32_t **sent_as,
                            uint32_t *sent_count)
{
    uint32_t id = values->is_id                   ? (uint32_t)field
                  : field < values->by_rank.count ? values->by_rank.ids[field]
                                                  : NULL_ID;

    if (!*sent_as)
        (*sent_as = new_id_map(out->worker, values->end))[NULL_ID] = 0;

    bool is_new = (*sent_as)[id] == NO_ID;
    if (is_new)
        (*sent_as)[id] = ++*sent_count;
    serialize_number(out, (*sent_as)[id]);
    if (is_new)
        serialize_value(out, values, id);
}

static void serialize_items(MessageWriter *out, IdSpan numbers, bool is_narrow)
{
    char *at = is_narrow ? message_extend(out, 2 * (size_t)numbers.count) : NULL;

    for (uint32_t i = 0; i < numbers.count; i++) {
        if (is_narrow)
            at = put_field(at, htole16((uint16_t)numbers.ids[i]), sizeof(uint16_t));
        else
            serialize_number(out, numbers.ids[i]);
    }
}

void send_lists(Input *input, const ItemView *view, Shipment *shipment, ChunkReader *request,
                MessageWriter *out)
{
    const Dataset *dataset = &input->dataset;
    size_t most_bytes = deserialize_number(request, MOST_REPLY_BYTES);
    bool sends_keys = deserialize_number(request, dataset->keys != NULL);
    bool drops_entries = deserialize_flag(request);
    /* A reply ends after the list that fills it, and the next round trip goes on from there. */
    IdVector room = {0};

    for (; shipment->next_list < dataset->count && out->bytes.count < most_bytes;
         shipment->next_list++) {
        IdList list = dataset_list(dataset, shipment->next_list);
        size_t start = dataset_start(dataset, shipment->next_list);
        uint32_t *numbers = VECTOR_RESERVE(out->worker, &room, 2 * (size_t)list.length);
        uint32_t *entries = numbers + list.length;
        uint32_t kept = 0;

        for (uint32_t entry = 0; entry < list.length; entry++) {
            entries[kept] = entry;
            numbers[kept] = view->item_of_id[list_id(list, entry)] + 1;
            kept += numbers[kept] > 0 || !drops_entries;
        }
        if (sends_keys)
            serialize_value(out, &input->keys, (uint32_t)shipment->next_list);
        serialize_number(out, kept);
        serialize_items(out, (IdSpan){numbers, kept}, has_narrow_items(view->item_count));
        for (int column = FIRST_ATTRIBUTE; column < dataset->format.column_count; column++) {
            Values *values = coded_values(input, dataset->format.roles[column]);
            uint64_t before = HIGHEST_BIT;

            for (uint32_t i = 0; i < kept; i++) {
                uint64_t field = column_at(dataset->columns[column], start + entries[i]);

                if (values)
                    serialize_coded(out, values, field,
                                    &shipment->sent_as[column - FIRST_ATTRIBUTE],
                                    &shipment->sent_count[column - FIRST_ATTRIBUTE]);
                else
                    serialize_number(out, field - before);
                before = field;
            }
        }
        job_tick(out->worker, 5 * (size_t)list.length * dataset->format.column_count + 10);
    }
    job_free(out->worker, room.data);
}

/* The coordinator's side. It packs the shipped lists as if a scan had read them. */
typedef struct Receiver {
    Gathering *gathering;
    bool has_keys;
    Packer packer;
    IdVector id_of_number;
    IdVector *ids_of_shard; /* per shard and attribute: the id of each number that it has sent */
    IdVector ids;
    WordVector attributes; /* by entry */
    uint64_t lists;
    bool has_had_lists; /* in this round trip */
} Receiver;

static IdSpan deserialize_items(ChunkReader *in, Receiver *receiver)
{
    size_t numbers = receiver->id_of_number.count;
    uint32_t count = deserialize_count(in);
    uint32_t *ids = VECTOR_RESERVE(in->worker, &receiver->ids, count);
    const char *narrow = has_narrow_items(numbers - 1) ? take_raw(in, 2 * (size_t)count) : NULL;

    for (uint32_t i = 0; i < count; i++) {
        uint32_t number =
            narrow ? le16toh((uint16_t)load_field(narrow + 2 * (size_t)i, sizeof(uint16_t)))
                   : deserialize_index(in, numbers);

        require_sound_chunk(in->worker, number < numbers);
        ids[i] = receiver->id_of_number.data[number];
    }
    return (IdSpan){ids, count};
}

static uint32_t deserialize_coded(ChunkReader *in, Values *values, Dictionary *dictionary,
                                  IdVector *ids)
{
    uint32_t number = (uint32_t)deserialize_number(in, ids->count + 1);

    if (number > ids->count)
        VECTOR_PUSH(in->worker, ids, deserialize_value(in, values, dictionary));
    return number == 0 ? NULL_ID : ids->data[number - 1];
}

static uint64_t *deserialize_attributes(ChunkReader *in, Receiver *receiver, uint32_t shard,
                                        uint32_t count)
{
    Gathering *gathering = receiver->gathering;
    size_t width = receiver->packer.format.column_count - FIRST_ATTRIBUTE;
    uint64_t *fields = VECTOR_RESERVE(in->worker, &receiver->attributes, (count + 1) * width);

    for (size_t i = 0; i < width; i++) {
        Values *values =
            coded_values(gathering->input, receiver->packer.format.roles[FIRST_ATTRIBUTE + i]);
        uint64_t before = HIGHEST_BIT;

        for (uint32_t entry = 0; entry < count; entry++)
            before = fields[entry * width + i] =
                values
                    ? deserialize_coded(in, values, &gathering->dictionaries[FIRST_ATTRIBUTE + i],
                                        &receiver->ids_of_shard[shard * width + i])
                    : before + deserialize_number(in, UINT64_MAX);
    }
    return fields;
}

static void take_lists(void *context, uint32_t shard, ChunkReader *body)
{
    Receiver *receiver = context;
    Values *keys = &receiver->gathering->input->keys;

    while (has_more(body)) {
        /* If ids are not shipped, a running number keeps a list's entries together. */
        uint64_t word = htole64(receiver->lists++);
        Bytes key = receiver->packer.format.has_keys
                        ? (Bytes){(const char *)&word, sizeof(uint32_t)}
                        : NO_KEY;

        require_sound_chunk(body->worker, receiver->lists <= receiver->gathering->total);
        if (receiver->has_keys)
            key = values_key(keys, values_parse(keys, deserialize_text(body)), &word);

        IdSpan ids = deserialize_items(body, receiver);
        packer_add_list(&receiver->packer, key, ids,
                        deserialize_attributes(body, receiver, shard, ids.count),
                        receiver->packer.format.column_count - FIRST_ATTRIBUTE);
        job_tick(body->worker, 10 * (size_t)ids.count + 20);
        receiver->has_had_lists = true;
    }
}

void receive_lists(Gathering *gathering, uint64_t least, bool has_keys, DatasetBuilder *builder)
{
    Worker *owner = gathering->input->space.owner;
    RoundTrips *trips = &gathering->trips;
    size_t shards = trips->set.shards.count;
    uint32_t *item_of_id = new_id_map(owner, gathering->id_counts.count);
    Receiver receiver = {gathering, has_keys,
                         .ids_of_shard =
                             NEW_ZEROED(owner, IdVector, shards * builder->format.column_count)};

    if (gathering->total > MAX_LISTS)
        job_fail(owner, MINE_SIZE_LIMIT, "At most 2000000000 baskets or sequences can be shipped.");
    VECTOR_PUSH(owner, &receiver.id_of_number, NULL_ID);
    for (uint32_t id = 0; id < gathering->id_counts.count; id++) {
        if (gathering->id_counts.data[id] < Max(least, 1))
            continue;
        item_of_id[id] = (uint32_t)receiver.id_of_number.count - 1;
        VECTOR_PUSH(owner, &receiver.id_of_number, id);
    }
    select_on_shards(gathering, item_of_id, receiver.id_of_number.count - 1);
    builder->partition_count = partitions_for(owner, (double)gathering->entries, 1);
    builder_open_packer(owner, builder, &receiver.packer);
    while (receiver.lists < gathering->total) {
        MessageWriter *request = round_trip_begin(trips, SHIP);

        serialize_number(request, CLAMP(Min(TRIP_BYTES, job_room(owner) / 8) / shards,
                                        LEAST_REPLY_BYTES, MOST_REPLY_BYTES));
        serialize_number(request, has_keys);
        serialize_number(request, least > 0);
        receiver.has_had_lists = false;
        round_trip_run(trips, take_lists, &receiver);
        require_sound_chunk(owner, receiver.has_had_lists);
    }
    packer_finish(&receiver.packer);
}
