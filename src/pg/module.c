/* Loads the module. The postmaster may run this, so it never calls CUDA. */
#include "pg/result_scan.h"

#include "pg/settings.h"

PG_MODULE_MAGIC;

void _PG_init(void)
{
    settings_define();
    result_scan_install();
}
