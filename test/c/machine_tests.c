/* Control groups as Docker, Kubernetes and systemd lay them out, in a scratch folder. */
#include "unit_tests.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/machine.h"

/* Writes a file below the scratch folder. A %s in the text stands for that folder. */
static void put_file(const char *root, const char *name, const char *text)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }

    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, text, root, root, root);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* `files` has names and texts in turn, and ends with NULL. */
static void expect_limits(const char *const *files, size_t cores, size_t memory_bytes)
{
    char root[] = P_tmpdir "/pg_mine-cgroups.XXXXXX";

    assert_non_null(mkdtemp(root));
    for (; *files; files += 2)
        put_file(root, files[0], files[1]);

    MachineLimits limits = cgroup_limits(root);
    nftw(root, remove_entry, 8, FTW_DEPTH);
    assert_int_equal(limits.cores, cores);
    assert_int_equal(limits.memory_bytes, memory_bytes);
}

#define EXPECT_LIMITS(cores, memory_bytes, ...)                                                    \
    expect_limits((const char *const[]){__VA_ARGS__, NULL}, cores, memory_bytes)

#define VERSION_2_MOUNT "mountinfo", "30 23 0:26 / %s/fs rw shared:4 - cgroup2 cgroup2 rw\n"

static void nested_quotas_of_version_2(void **unused)
{
    (void)unused;
    EXPECT_LIMITS(3, 2000, VERSION_2_MOUNT, "cgroup", "0::/pod/box\n", "fs/pod/cpu.max",
                  "250000 100000\n", "fs/pod/memory.max", "5000\n", "fs/pod/box/cpu.max",
                  "max 100000\n", "fs/pod/box/memory.max", "2000\n", "fs/other/cpu.max", "1 1\n");
    EXPECT_LIMITS(1, SIZE_MAX, VERSION_2_MOUNT, "cgroup", "0::/\n", "fs/cpu.max", "50000 100000\n",
                  "fs/memory.max", "max\n", "memory.max", "7\n");
}

/* A container may see its own group at the mount point, under the host's name for it. */
static void separate_hierarchies_of_version_1(void **unused)
{
    const char *mounts = "1 0 0:1 /docker/a %s/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                         "2 0 0:2 / %s/memory rw - cgroup cgroup rw,memory\n"
                         "3 0 0:3 / %s/cpuset rw - cgroup cgroup rw,cpuset\n";

    (void)unused;
    EXPECT_LIMITS(2, 4096, "mountinfo", mounts, "cgroup",
                  "3:cpuset:/\n2:memory:/a/b\n1:cpu,cpuacct:/docker/a/db\n", "cpu/cpu.cfs_quota_us",
                  "200000\n", "cpu/cpu.cfs_period_us", "100000\n", "cpu/db/cpu.cfs_quota_us",
                  "-1\n", "cpu/db/cpu.cfs_period_us", "100000\n", "memory/a/memory.limit_in_bytes",
                  "4096\n", "memory/a/b/memory.limit_in_bytes", "9223372036854771712\n");
}

static void no_control_groups(void **unused)
{
    (void)unused;
    EXPECT_LIMITS(SIZE_MAX, SIZE_MAX, "mountinfo", "1 0 0:1 / / rw - ext4 /dev/a rw\n");
    assert_in_range(machine_limits().cores, 1, 1 << 16);
}

int run_machine_tests(void)
{
    const struct CMUnitTest machine[] = {cmocka_unit_test(nested_quotas_of_version_2),
                                         cmocka_unit_test(separate_hierarchies_of_version_1),
                                         cmocka_unit_test(no_control_groups)};

    return cmocka_run_group_tests(machine, NULL, NULL);
}
