/*
 * A value as the text that results show. Results are stored, joined and cast back by other
 * sessions, so the text must identify the value whatever this session's output settings are.
 */
#pragma once

#include "pg/common/compat.h"

typedef struct TextWriter {
    Oid type;
    Oid base_type; /* differs for a domain */
    FmgrInfo output;
} TextWriter;

void text_writer_init(TextWriter *writer, Oid type, MemoryContext context);

/* Allocates in the current context. */
char *value_text(TextWriter *writer, Datum value);

/* Reads text as a value of the type, in the current context. Returns false if it is none. */
bool try_to_parse(Oid type, const char *text, Datum *value);

/* The text of a value that is a string or an untyped literal; else NULL. */
char *string_of(Oid type, Datum value);
