/* Calls a type's output function under PostgreSQL's default output settings. */
#include "pg/common/value_text.h"

#include "access/xact.h"
#include "parser/parse_coerce.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/resowner.h"

typedef struct OutputSettings {
    int date_style;
    int interval_style;
    int float_digits;
    int bytea_format;
} OutputSettings;

/* Any session reads these forms back exactly. Times keep the session's zone, as an offset. */
static const OutputSettings exact_settings = {USE_ISO_DATES, INTSTYLE_POSTGRES, 1,
                                              BYTEA_OUTPUT_HEX};

void text_writer_init(TextWriter *writer, Oid type, MemoryContext context)
{
    Oid output;
    bool is_varlena;

    getTypeOutputInfo(type, &output, &is_varlena);
    fmgr_info_cxt(output, &writer->output, context);
    writer->base_type = getBaseType(type);
    writer->type = type;
}

/* Assigns the variables directly, since going through SET would cost more than the output does. */
static void apply_settings(const OutputSettings *settings)
{
    DateStyle = settings->date_style;
    IntervalStyle = settings->interval_style;
    extra_float_digits = settings->float_digits;
    bytea_output = settings->bytea_format;
}

static char *exact_output(TextWriter *writer, Datum value)
{
    const OutputSettings session = {DateStyle, IntervalStyle, extra_float_digits, bytea_output};
    char *volatile text = NULL;

    apply_settings(&exact_settings);
    PG_TRY();
    {
        text = OutputFunctionCall(&writer->output, value);
    }
    PG_FINALLY();
    {
        apply_settings(&session);
    }
    PG_END_TRY();
    return text;
}

char *value_text(TextWriter *writer, Datum value)
{
    char *text = exact_output(writer, value);

    /* The padding of char(n) is no part of its value, and a cast to text drops it too. */
    if (writer->base_type == BPCHAROID)
        text[bpchartruelen(text, (int)strlen(text))] = '\0';
    return text;
}

/* An input function refuses by an error, which only a subtransaction can safely undo. */
bool try_to_parse(Oid type, const char *text, Datum *value)
{
    MemoryContext caller = CurrentMemoryContext;
    ResourceOwner resources = CurrentResourceOwner;
    volatile bool is_value = true;
    Oid input;
    Oid parameter;

    if (type == TEXTOID || type == VARCHAROID) {
        *value = CStringGetTextDatum(text);
        return true;
    }
    getTypeInputInfo(type, &input, &parameter);
    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(caller);
    PG_TRY();
    {
        *value = OidInputFunctionCall(input, (char *)text, parameter, -1);
        ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(caller);

        ErrorData *error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
        if (ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION)
            ReThrowError(error);
        is_value = false;
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    CurrentResourceOwner = resources;
    return is_value;
}

char *string_of(Oid type, Datum value)
{
    Oid output;
    bool is_varlena;

    if (type != UNKNOWNOID && TypeCategory(type) != TYPCATEGORY_STRING)
        return NULL;
    getTypeOutputInfo(type, &output, &is_varlena);
    return OidOutputFunctionCall(output, value);
}
