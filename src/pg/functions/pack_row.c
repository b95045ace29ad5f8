/*
 * mine_pack_row, which the catalog of 0.1.0 declares and dumps may grant rights on. Nothing calls
 * it.
 */
#include "pg/common/errors.h"

PG_FUNCTION_INFO_V1(pg_mine_pack_row);

Datum pg_mine_pack_row(PG_FUNCTION_ARGS)
{
    BAD_ARGUMENT("This function was internal to version 0.1.0, and has no use any more.",
                 "no parallel read is under way");
}
