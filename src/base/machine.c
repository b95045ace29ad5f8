/* Finds each control group's folder from the mount table, and reads limits from there upwards. */
#include "base/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LINE_BYTES (2 * PATH_MAX)

/* The fields of a line of mountinfo that matter here. */
typedef struct Mount {
    char root[PATH_MAX]; /* the group that the mount point shows */
    char point[PATH_MAX];
    char type[32];
    char options[256];
} Mount;

static FILE *open_in(const char *folder, const char *name)
{
    char path[LINE_BYTES + NAME_MAX + 2];

    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

/* A file's first or second number. A missing file, "max" and -1 all mean no limit, and give 0. */
static size_t number_in(const char *folder, const char *name, bool is_second)
{
    FILE *file = open_in(folder, name);
    char line[64] = "";
    char *rest;

    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }

    long long number = strtoll(line, &rest, 10);
    if (is_second)
        number = strtoll(rest, NULL, 10);
    return (size_t)MAX(number, 0);
}

static void tighten(size_t *limit, size_t amount, size_t unit)
{
    if (amount > 0 && unit > 0)
        *limit = MIN(*limit, divide_up(amount, unit));
}

static void read_group(const char *folder, MachineLimits *limits)
{
    tighten(&limits->cores, number_in(folder, "cpu.max", false),
            number_in(folder, "cpu.max", true));
    tighten(&limits->cores, number_in(folder, "cpu.cfs_quota_us", false),
            number_in(folder, "cpu.cfs_period_us", false));
    tighten(&limits->memory_bytes, number_in(folder, "memory.max", false), 1);
    tighten(&limits->memory_bytes, number_in(folder, "memory.limit_in_bytes", false), 1);
}

static void read_group_and_ancestors(const Mount *mount, const char *group, MachineLimits *limits)
{
    size_t shown = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);
    char folder[LINE_BYTES];

    if (strncmp(group, mount->root, shown) != 0 || (group[shown] != '/' && group[shown] != '\0'))
        return;
    snprintf(folder, sizeof folder, "%s%s", mount->point, group + shown);
    for (char *end = strchr(folder, '\0'); end && end >= folder + strlen(mount->point);
         end = strrchr(folder, '/')) {
        *end = '\0';
        read_group(folder, limits);
    }
}

static bool lists_word(const char *list, const char *word)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
    }
    return false;
}

/* Version 2 has one hierarchy, which names no controllers. Version 1 has one for each. */
static bool mount_serves(const Mount *mount, const char *controllers)
{
    if (strcmp(mount->type, "cgroup2") == 0)
        return controllers[0] == '\0';
    return (lists_word(controllers, "cpu") && lists_word(mount->options, "cpu")) ||
           (lists_word(controllers, "memory") && lists_word(mount->options, "memory"));
}

/* Each line of `memberships` is "number:controllers:group". */
static void read_mount(const Mount *mount, FILE *memberships, MachineLimits *limits)
{
    char line[PATH_MAX];

    fseek(memberships, 0, SEEK_SET);
    while (fgets(line, sizeof line, memberships)) {
        char *rest = line;

        strsep(&rest, ":");

        const char *controllers = strsep(&rest, ":");
        if (rest && mount_serves(mount, controllers))
            read_group_and_ancestors(mount, strsep(&rest, "\n"), limits);
    }
}

MachineLimits cgroup_limits(const char *process_folder)
{
    MachineLimits limits = {SIZE_MAX, SIZE_MAX};
    FILE *mounts = open_in(process_folder, "mountinfo");
    FILE *memberships = open_in(process_folder, "cgroup");
    char line[LINE_BYTES];
    Mount mount;

    while (mounts && memberships && fgets(line, sizeof line, mounts)) {
        const char *tail = strstr(line, " - cgroup");

        if (tail && sscanf(line, "%*s %*s %*s %4095s %4095s", mount.root, mount.point) == 2 &&
            sscanf(tail, " - %31s %*s %255s", mount.type, mount.options) == 2)
            read_mount(&mount, memberships, &limits);
    }
    if (mounts)
        fclose(mounts);
    if (memberships)
        fclose(memberships);
    return limits;
}

MachineLimits machine_limits(void)
{
    MachineLimits limits = cgroup_limits("/proc/self");
    cpu_set_t allowed;

    tighten(&limits.cores, (size_t)sysconf(_SC_NPROCESSORS_ONLN), 1);
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        tighten(&limits.cores, (size_t)CPU_COUNT(&allowed), 1);
    tighten(&limits.memory_bytes, (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
            1);
    return limits;
}
