/* Defines the settings, and turns them into a job's options. */
#include "pg/common/compat.h"

#include <limits.h>

#include "utils/guc.h"

#include "base/machine.h"
#include "device/cards.h"
#include "mining/common/plan.h"
#include "pg/common/errors.h"
#include "pg/common/settings.h"

#define DEFAULT_MAX_THREADS 16
#define DEFAULT_MEMORY_LIMIT (4096 * MEGABYTE)
#define LEAST_MEMORY_LIMIT MEGABYTE

int shard_way;
int progress_interval_ms;
int parallel_read_rows;
bool use_index = true;

static int device, threads, max_threads, memory_limit_kb, gpu_memory_limit_kb, max_results;
static int total_threads, total_memory_limit_kb, max_gpu_sessions, gpu_idle_timeout_ms;
static int gpu_backend;
static char *gpus, *debug_force;
static uint8_t forced[MAX_PLAN_CHOICES];

/* A limit whose configured value this session has lost; see check_for_loss. */
static const char *lost_limit;

#define CHOICE(name, value)                                                                        \
    {                                                                                              \
        name, value, false                                                                         \
    }
static const struct config_enum_entry devices[] = {
    CHOICE("auto", DEVICE_AUTO), CHOICE("cpu", DEVICE_CPU), CHOICE("gpu", DEVICE_GPU), {0}};
static const struct config_enum_entry gpu_backends[] = {
    CHOICE("auto", 0), CHOICE("cuda", 1), CHOICE("opencl", 2), {0}};
static const Driver *const *const drivers_of_backend[] = {NULL, cuda_drivers, opencl_drivers};
static const struct config_enum_entry shard_ways[] = {CHOICE("auto", SHARDS_AUTO),
                                                      CHOICE("off", SHARDS_OFF),
                                                      CHOICE("ship", SHARDS_SHIP),
                                                      CHOICE("count", SHARDS_COUNT),
                                                      {0}};

/* Reads "choice=value", or a switch's name alone. It changes the text. */
static bool parse_forced(char *entry, uint8_t *choices)
{
    char *value = entry;
    const char *name = strsep(&value, "=");

    for (Choice choice = 0; choice < CHOICE_COUNT; choice++) {
        const char *const *values = choice_names[choice].values;

        if (strcmp(name, choice_names[choice].name) != 0)
            continue;
        for (uint8_t i = 0; values[i]; i++) {
            choices[choice] = i + 1;
            if (strcmp(value ? value : "on", values[i]) == 0)
                return true;
        }
        choices[choice] = UNDECIDED;
        return value && strcmp(value, "auto") == 0;
    }
    return false;
}

/* It allocates nothing, as a setting's assign hook must not fail. */
static bool parse_forced_list(const char *list, uint8_t *choices)
{
    char entry[NAMEDATALEN];
    size_t length = 0;

    memset(choices, UNDECIDED, MAX_PLAN_CHOICES);
    do {
        if (*list == ',' || *list == '\0') {
            entry[length] = '\0';
            if (length > 0 && !parse_forced(entry, choices))
                return false;
            length = 0;
        } else if (!isspace((unsigned char)*list) && length + 1 < sizeof entry) {
            entry[length++] = (char)pg_ascii_tolower((unsigned char)*list);
        }
    } while (*list++);
    return true;
}

static bool check_debug_force(char **value, void **extra, GucSource source)
{
    uint8_t choices[MAX_PLAN_CHOICES];

    if (parse_forced_list(*value, choices))
        return true;
    GUC_check_errhint(
        "Give a list as EXPLAIN ANALYZE shows it, such as 'itemsets=lists, projection=off'.");
    return false;
}

static void assign_debug_force(const char *value, void *extra)
{
    parse_forced_list(value, forced);
}

/* Returns how many numbers the list has, 0 for all, or -1 if it is not a list. */
static int parse_gpus(const char *list, int *numbers)
{
    if (list[0] == '\0' || pg_strcasecmp(list, "all") == 0)
        return 0;
    for (int count = 0; count < MAX_LISTED_GPUS; list++) {
        char *end;
        long number = strtol(list, &end, 10);

        if (end == list || number < 0 || number > INT_MAX)
            return -1;
        numbers[count++] = (int)number;
        list = end + strspn(end, " ");
        if (*list != ',')
            return *list == '\0' ? count : -1;
    }
    return -1;
}

static bool check_gpus(char **value, void **extra, GucSource source)
{
    int numbers[MAX_LISTED_GPUS];

    if (parse_gpus(*value, numbers) >= 0)
        return true;
    GUC_check_errhint("Give \"all\", or up to %d device numbers from mine_devices(), as in '0, 1'.",
                      MAX_LISTED_GPUS);
    return false;
}

/* Shared buffers may be configured larger than they ever get, so a quarter is always left. */
static int spare_memory_kb(size_t memory, size_t most)
{
    size_t shared = MIN((size_t)NBuffers * BLCKSZ, memory / 4 * 3);

    return (int)(CLAMP(memory - shared, LEAST_MEMORY_LIMIT, most) / KILOBYTE);
}

static void define_number(const char *name, const char *description, int *value, int initial,
                          int least, int most, int unit)
{
    DefineCustomIntVariable(name, description, NULL, value, initial, least, most, PGC_USERSET, unit,
                            NULL, NULL, NULL);
}

static bool is_set_by_connection(const char *name)
{
    const struct config_generic *setting = find_setting(name);

    return setting && setting->reset_source == PGC_S_CLIENT;
}

/*
 * Until the module loads, a setting for administrators is a placeholder, which any role can
 * overwrite with a connection option. PostgreSQL refuses that value only when the setting is
 * defined, when the one that it replaced is gone, and falls back to the built-in default. Such a
 * session must not mine.
 */
static void check_for_loss(const char *name, bool was_set_by_connection)
{
    if (was_set_by_connection && !is_set_by_connection(name))
        lost_limit = name;
}

static void define_limit(const char *name, const char *description, int *value, int initial,
                         int least, int most, int unit)
{
    bool was_set_by_connection = is_set_by_connection(name);

    DefineCustomIntVariable(name, description, NULL, value, initial, least, most, PGC_SUSET, unit,
                            NULL, NULL, NULL);
    check_for_loss(name, was_set_by_connection);
}

/* A driver runs within the backend, and some abort it, which restarts the server. */
static void define_gpu_backend(void)
{
    const char *name = "pg_mine.gpu_backend";
    bool was_set_by_connection = is_set_by_connection(name);

    DefineCustomEnumVariable(name, "The driver through which GPUs are used.", NULL, &gpu_backend, 0,
                             gpu_backends, PGC_SUSET, 0, NULL, NULL, NULL);
    check_for_loss(name, was_set_by_connection);
}

static void define_choice(const char *name, const char *description, int *value,
                          const struct config_enum_entry *choices)
{
    /* A server with assertions demands that the variable already has its default. */
    *value = choices[0].val;
    DefineCustomEnumVariable(name, description, NULL, value, choices[0].val, choices, PGC_USERSET,
                             0, NULL, NULL, NULL);
}

void settings_define(void)
{
    MachineLimits machine = machine_limits();

    define_choice("pg_mine.device", "Where mining runs.", &device, devices);
    define_gpu_backend();
    define_choice("pg_mine.shards", "How a sharded table is mined.", &shard_way, shard_ways);
    DefineCustomStringVariable("pg_mine.gpus", "The GPUs to use; one listed twice is used as two.",
                               NULL, &gpus, "all", PGC_USERSET, GUC_LIST_INPUT, check_gpus, NULL,
                               NULL);
    define_number("pg_mine.threads", "Threads for one call; 0 means pg_mine.max_threads.", &threads,
                  0, 0, INT_MAX, 0);
    define_limit("pg_mine.max_threads", "The most threads that one call may use.", &max_threads,
                 (int)MIN(machine.cores, DEFAULT_MAX_THREADS), 1, MAX_THREADS, 0);
    define_limit("pg_mine.memory_limit", "Host memory for one call.", &memory_limit_kb,
                 spare_memory_kb(machine.memory_bytes, DEFAULT_MEMORY_LIMIT),
                 LEAST_MEMORY_LIMIT / KILOBYTE, INT_MAX, GUC_UNIT_KB);
    define_limit("pg_mine.gpu_memory_limit",
                 "Memory on each GPU for one call; 0 means half of what is free.",
                 &gpu_memory_limit_kb, 0, 0, INT_MAX, GUC_UNIT_KB);
    define_limit("pg_mine.total_threads", "Helper threads of all calls together.", &total_threads,
                 (int)machine.cores, 0, INT_MAX, 0);
    define_limit("pg_mine.total_memory_limit", "Host memory of all calls together.",
                 &total_memory_limit_kb,
                 spare_memory_kb(machine.memory_bytes, (size_t)INT_MAX * KILOBYTE),
                 LEAST_MEMORY_LIMIT / KILOBYTE, INT_MAX, GUC_UNIT_KB);
    define_limit("pg_mine.max_gpu_sessions", "Sessions that may hold a GPU; 0 means no limit.",
                 &max_gpu_sessions, 0, 0, INT_MAX, 0);
    define_limit("pg_mine.gpu_idle_timeout",
                 "Time after which a session gives up an unused GPU; 0 means never.",
                 &gpu_idle_timeout_ms, 60000, 0, INT_MAX, GUC_UNIT_MS);
    define_number("pg_mine.max_results",
                  "The most rows that one call may return; 0 means no limit.", &max_results,
                  20000000, 0, INT_MAX, 0);
    define_number("pg_mine.progress_interval", "Time between progress notices; 0 means none.",
                  &progress_interval_ms, 10000, 0, INT_MAX, GUC_UNIT_MS);
    define_number("pg_mine.parallel_read_rows",
                  "Estimated rows from which parallel workers read a source.", &parallel_read_rows,
                  1000000, 0, INT_MAX, 0);
    DefineCustomBoolVariable("pg_mine.use_index", "Whether sources are read from mine indexes.",
                             NULL, &use_index, true, PGC_USERSET, 0, NULL, NULL, NULL);

    DefineCustomStringVariable("pg_mine.debug_force",
                               "Choices of a plan that tests and benchmarks force.", NULL,
                               &debug_force, "", PGC_USERSET, GUC_LIST_INPUT | GUC_NOT_IN_SAMPLE,
                               check_debug_force, assign_debug_force, NULL);
    MarkGUCPrefixReserved("pg_mine");
}

JobOptions options_from_settings(void)
{
    int wanted_threads = threads > 0 ? Min(threads, max_threads) : max_threads;
    JobOptions options = {
        .threads = 1 + Min(wanted_threads - 1, total_threads),
        .memory_limit = (size_t)memory_limit_kb * KILOBYTE,
        .max_results = (uint64_t)max_results,
        .account.limits = {[HELPER_THREADS] = (size_t)total_threads,
                           [MEMORY_BYTES] = (size_t)total_memory_limit_kb * KILOBYTE,
                           [GPU_LEASES] =
                               max_gpu_sessions > 0 ? (size_t)max_gpu_sessions : SIZE_MAX},
        .device = device,
        .gpu_idle_seconds = gpu_idle_timeout_ms / 1e3,
        .gpu_memory_limit = (size_t)gpu_memory_limit_kb * KILOBYTE,
        .drivers = forced[CHOICE_EMULATE_GPU] == SWITCHED_ON ? emulated_drivers
                                                             : drivers_of_backend[gpu_backend],
        .simd = forced[CHOICE_SIMD],
        .eager_threads = forced[CHOICE_EAGER_THREADS] == SWITCHED_ON,
    };

    if (lost_limit)
        FAIL(ERRCODE_INSUFFICIENT_PRIVILEGE, "Reconnect without that option.",
             "cannot mine, as a refused connection option has replaced %s", lost_limit);
    memcpy(options.forced, forced, sizeof forced);
    options.gpu_count = parse_gpus(gpus, options.gpus);
    return options;
}

SimdLevel current_simd_level(void)
{
    return simd_level(forced[CHOICE_SIMD]);
}

DeviceChoice current_device(void)
{
    return device;
}

bool index_steps_pause(void)
{
    return forced[CHOICE_INDEX_PAUSES] == SWITCHED_ON;
}
