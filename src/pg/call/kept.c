/* The labels and other memory that a call's rows refer to, and that outlast its job. */
#include "pg/call/call.h"

#define CHUNK_HEADER_BYTES 16

void *call_keep(Call *call, size_t count, size_t size)
{
    /* The server rounds small allocations up to a power of two. */
    size_t bytes = count * size;
    size_t charged = (bytes <= ALLOCSET_SEPARATE_THRESHOLD ? power_of_two_from(bytes) : bytes) +
                     CHUNK_HEADER_BYTES;

    job_charge(call->owner, charged);
    return MemoryContextAllocHuge(call->results->context, bytes);
}

Label call_keep_label(Call *call, const char *text)
{
    Label label = label_create(call_keep(call, label_room(text), 1), text);

    MemoryContextReset(call->scratch);
    return label;
}

static Label quote_for_array(Call *call, Label label)
{
    const char *text = label_text(label);
    StringInfoData quoted;

    if (text[0] != '\0' && pg_strcasecmp(text, "NULL") != 0 && !strpbrk(text, "\"\\{}, \t\n\r\v\f"))
        return label;
    initStringInfo(&quoted);
    appendStringInfoChar(&quoted, '"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            appendStringInfoChar(&quoted, '\\');
        appendStringInfoChar(&quoted, *text);
    }
    appendStringInfoChar(&quoted, '"');
    label = call_keep_label(call, quoted.data);
    pfree(quoted.data);
    return label;
}

void call_quote_labels(Call *call, size_t count)
{
    Label *quoted = call_keep(call, count, sizeof *quoted);

    for (size_t i = 0; i < count; i++)
        quoted[i] = quote_for_array(call, call->results->current.labels[i]);
    call->results->current.other_labels = quoted;
}

Label *call_keep_keys(Call *call, const atomic_bool *wanted)
{
    Label *labels = call_keep(call, call->input.dataset.count, sizeof *labels);

    for (uint32_t list = 0; list < call->input.dataset.count; list++)
        if (!wanted || wanted[list])
            labels[list] = call_keep_label(call, list_key_text(&call->input, list));
    return labels;
}
