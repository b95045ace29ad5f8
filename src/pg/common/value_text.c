/* Calls a type's output function under PostgreSQL's default output settings. */
#include "pg/common/value_text.h"

#include "utils/bytea.h"
#include "utils/float.h"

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
