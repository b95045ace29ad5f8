/*
 * The scripts of 0.1.0 and 0.2.0 declare mine_pack_row, and PostgreSQL looks its symbol up when it
 * runs one of them to restore a dump. Nothing calls it.
 */
#include "pg/common/errors.h"

PG_FUNCTION_INFO_V1(pg_mine_pack_row);

Datum pg_mine_pack_row(PG_FUNCTION_ARGS)
{
    FAIL_AS_MISDECLARED();
}
