/* Finds the devices, once for each process, and says which can run the kernels. */
#include "cards.h"

#include <stdio.h>
#include <unistd.h>

#include "device/warp.h"
#include "shield.h"

#define MOST_PLATFORMS 8
#define MOST_CARDS 32
#define NEEDED_LOCAL_BYTES (32 * KILOBYTE)

static ClCard cards[MOST_CARDS];
static int card_count;
static bool has_looked;
static char why_none[DRIVER_MESSAGE_SIZE] = "no OpenCL device";

/* An answer of at most 8 bytes, or 0 if there is none. */
static uint64_t property(ClHandle device, uint32_t name)
{
    uint64_t value = 0;

    cl.GetDeviceInfo(device, name, sizeof value, &value, NULL);
    return value;
}

static bool is_seen_before(const ClCard *card)
{
    static const uint32_t unknown[4];

    for (const ClCard *other = cards; other < card; other++)
        if (other->info.usable &&
            memcmp(other->bus_address, card->bus_address, sizeof unknown) == 0)
            return memcmp(card->bus_address, unknown, sizeof unknown) != 0;
    return false;
}

/* Launches have the host's layout, so a device must have its sizes and its byte order. */
static const char *objection_to(const ClCard *card)
{
    if (property(card->device, CL_DEVICE_ADDRESS_BITS) != 64 ||
        !property(card->device, CL_DEVICE_ENDIAN_LITTLE))
        return "; it is not 64-bit and little-endian";
    if (!property(card->device, CL_DEVICE_COMPILER_AVAILABLE))
        return "; it has no compiler";
    if (property(card->device, CL_DEVICE_MAX_WORK_GROUP_SIZE) < GROUP_THREADS ||
        property(card->device, CL_DEVICE_LOCAL_MEM_SIZE) < NEEDED_LOCAL_BYTES)
        return "; its work-groups are too small";
    return is_seen_before(card) ? "; another platform has the same card" : "";
}

static void add_card(ClHandle device, const char *platform)
{
    ClCard *card = &cards[card_count++];
    CardInfo *info = &card->info;

    card->device = device;
    card->largest_buffer = property(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    card->units = (uint32_t)property(device, CL_DEVICE_MAX_COMPUTE_UNITS);
    card->has_doubles = property(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    cl.GetDeviceInfo(device, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof card->bus_address,
                     card->bus_address, NULL);
    cl.GetDeviceInfo(device, CL_DEVICE_NAME, sizeof info->name - 1, info->name, NULL);
    info->memory_bytes = property(device, CL_DEVICE_GLOBAL_MEM_SIZE);
    info->is_cpu = property(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;

    const char *objection = objection_to(card);
    info->usable = !objection[0];
    snprintf(info->detail, sizeof info->detail, "OpenCL, %s%s", platform, objection);
}

static void add_cards_of(ClHandle platform, uint64_t types)
{
    ClHandle devices[MOST_CARDS];
    char name[64] = "";
    uint32_t count;

    if (cl.GetDeviceIDs(platform, types, MOST_CARDS, devices, &count) != CL_SUCCESS)
        return;
    cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    for (uint32_t i = 0; i < count && card_count < MOST_CARDS; i++)
        add_card(devices[i], name);
}

/* CPUs come last, so that the first number is a real card's. */
static void find_cards(void *unused)
{
    static const uint64_t types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR,
                                     CL_DEVICE_TYPE_CPU};
    ClHandle platforms[MOST_PLATFORMS];
    uint32_t count;

    (void)unused;
    if (!cl_open_loader(why_none) ||
        cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS)
        return;
    for (size_t type = 0; type < sizeof types / sizeof *types; type++)
        for (uint32_t i = 0; i < MIN(count, MOST_PLATFORMS); i++)
            add_cards_of(platforms[i], types[type]);
}

/* Opening the loader can bring a whole compiler into the backend, so that needs a reason. */
bool cl_may_have_gpu(void)
{
    return has_looked || access("/dev/dri", F_OK) == 0 || access("/dev/nvidiactl", F_OK) == 0;
}

int cl_count_cards(char *message)
{
    has_looked = has_looked || run_shielded(find_cards, NULL);
    snprintf(message, DRIVER_MESSAGE_SIZE, "%s", why_none);
    return card_count;
}

void cl_describe_card(int number, CardInfo *info)
{
    *info = cards[number].info;
    if (cards[number].failure[0]) {
        info->usable = false;
        memcpy(info->detail, cards[number].failure, sizeof info->detail);
    }
}

ClCard *cl_card(int number)
{
    return &cards[number];
}

void cl_release_cards(void)
{
    for (ClCard *card = cards; card < cards + card_count; card++) {
        for (int i = 0; i < PROGRAM_COUNT; i++)
            cl_release(cl.ReleaseProgram, &card->programs[i]);
        cl_release(cl.ReleaseContext, &card->context);
        card->failure[0] = '\0';
    }
}
