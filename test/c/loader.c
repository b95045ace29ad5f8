/* Puts test rows through the packer and the builder, as a reader would. */
#include "harness.h"

void loader_init(Worker *owner, Loader *loader, Role number)
{
    DatasetFormat format = {
        true, 1 + (number != ROLE_ITEM), {CODING_WORDS, CODING_RAW}, {ROLE_ITEM, number}};

    builder_init(owner, &loader->builder, format, 4);
    builder_open_packer(owner, &loader->builder, &loader->packer);
}

void loader_add(Loader *loader, uint32_t key, uint32_t item, uint64_t number)
{
    uint32_t id = item == NO_ID ? NULL_ID
                                : dictionary_add_word(loader->packer.worker,
                                                      loader->builder.dictionaries, item);

    packer_add_entry(&loader->packer, (Bytes){(const char *)&key, sizeof key}, id, &number);
}

ItemView loader_finish(Loader *loader, uint32_t item_count)
{
    Worker *owner = loader->packer.worker;

    packer_finish(&loader->packer);

    Dataset built = builder_finish(owner, &loader->builder, (BuildOptions){LISTS_AS_SETS, true});
    Dataset *sorted = NEW(owner, Dataset, 1);
    uint32_t *order = NEW(owner, uint32_t, built.count);
    uint32_t *item_of_id = new_id_map(owner, built.id_count);

    for (uint32_t list = 0; list < built.count; list++)
        order[load_field(built.keys[list]->bytes, sizeof(uint32_t))] = list;
    for (size_t id = NULL_ID + 1; id < built.id_count; id++)
        item_of_id[id] = (uint32_t)built.dictionaries->words.data[id];
    *sorted = dataset_select(owner, &built, (IdSpan){order, (uint32_t)built.count});
    return view_create(owner, sorted, item_of_id, item_count);
}
