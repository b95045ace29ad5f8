/* mine_devices and mine_last_run. */
#include "pg/call/call.h"

#include <unistd.h>

#include "storage/fd.h"

#include "device/startup.h"
#include "pg/output/records.h"
#include "pg/common/settings.h"

PG_FUNCTION_INFO_V1(pg_mine_devices);
PG_FUNCTION_INFO_V1(pg_mine_last_run);

static const char *processor_name(void)
{
    FILE *file = AllocateFile("/proc/cpuinfo", "r");
    const char *name = NULL;
    char line[256];

    while (file && !name && fgets(line, sizeof line, file)) {
        const char *colon = strstr(line, ": ");

        if (colon && strncmp(line, "model name", strlen("model name")) == 0)
            name = pchomp(colon + 2);
    }
    if (file)
        FreeFile(file);
    return name ? name : "CPU";
}

static void put_device(FunctionCallInfo fcinfo, const char *kind, int id, const CardInfo *info)
{
    NullableDatum fields[] = {
        text_field(kind),
        id >= 0 ? field(Int32GetDatum(id)) : NULL_FIELD,
        text_field(id >= 0 ? info->name : NULL),
        id >= 0 ? field(Int64GetDatum((int64)info->memory_bytes)) : NULL_FIELD,
        field(BoolGetDatum(info->usable)),
        text_field(info->detail),
    };

    put_record(fcinfo, fields, lengthof(fields));
}

static void put_gpu(void *fcinfo, int id, const CardInfo *info)
{
    put_device(fcinfo, "gpu", id, info);
}

static void list_gpus(Call *call, void *fcinfo)
{
    gpu_runtime_await(call->owner);
    gpu_survey(&call->job.options, put_gpu, fcinfo);
}

Datum pg_mine_devices(PG_FUNCTION_ARGS)
{
    JobOptions options = current_job_options();
    CardInfo cpu = {.memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
                    .usable = true};

    begin_records(fcinfo);
    strlcpy(cpu.name, processor_name(), sizeof cpu.name);
    strlcpy(cpu.detail, bit_kernels(options.simd)->name, sizeof cpu.detail);
    put_device(fcinfo, "cpu", 0, &cpu);
    options.surveys_gpus = true;
    run_job("mine_devices", &options, list_gpus, fcinfo);
    return (Datum)0;
}

Datum pg_mine_last_run(PG_FUNCTION_ARGS)
{
    NullableDatum fields[] = {
        text_field(last_run.function),
        text_field(last_run.used_gpu ? "gpu" : "cpu"),
        text_field(last_run.shards[0]
                       ? psprintf("%s; shards: %s", last_run.algorithm, last_run.shards)
                       : last_run.algorithm),
        field(Int32GetDatum(last_run.threads)),
        field(Int64GetDatum(last_run.rows_read)),
        field(Int64GetDatum(last_run.total)),
        field(Int64GetDatum(last_run.results)),
        field(Float8GetDatum(last_run.read_ms)),
        field(Float8GetDatum(last_run.mine_ms)),
        field(Float8GetDatum(last_run.emit_ms)),
        field(Float8GetDatum(last_run.total_ms)),
        field(Int64GetDatum(last_run.peak_bytes)),
        field(Int64GetDatum(last_run.gpu_launches)),
    };

    begin_records(fcinfo);
    if (last_run.function)
        put_record(fcinfo, fields, lengthof(fields));
    return (Datum)0;
}
