#include "estimator/network/profile.h"

#include <math.h>
#include <string.h>

#include "analyses/support/tool.h"
#include "estimator/key_file.h"
#include "estimator/quantity.h"

#define SUFFIX ".ini"

static const struct shipped {
    const char *name, *text;
} shipped[] = {
#include "shipped_profiles.h"
};

enum section {
    SECTION_INSIDE = LINK_INSIDE,
    SECTION_BETWEEN,
    SECTION_PROFILE,
    SECTION_COLLECTIVES,
    SECTIONS
};
static const char *const section_names[] = {"inside", "between", "profile", "collectives", NULL};
const char *const origin_names[] = {"nominal", "measured", "fitted", NULL};
static const char *const algorithm_names[] = {"tree", "recursive-doubling", "ring", "pairwise", NULL};
static const char *const rendezvous_names[] = {"push", "pull", NULL};

enum value_kind { BASE, DESCRIPTION, ORIGIN, TIME, BANDWIDTH, LIMIT, RENDEZVOUS, ALGORITHM };

#define TREE (1U << ALGORITHM_TREE)
#define DOUBLING (1U << ALGORITHM_RECURSIVE_DOUBLING)
#define RING (1U << ALGORITHM_RING)
#define PAIRWISE (1U << ALGORITHM_PAIRWISE)

// clang-format off
#define AT(field) offsetof(struct profile, field)
#define LINK_KEYS(link) \
    {"latency", (enum section)(link), TIME, AT(links[link].latency), true, 0}, \
    {"bandwidth", (enum section)(link), BANDWIDTH, AT(links[link].bandwidth), true, 0}, \
    {"send-overhead", (enum section)(link), TIME, AT(links[link].send_overhead), true, 0}, \
    {"receive-overhead", (enum section)(link), TIME, AT(links[link].receive_overhead), true, 0}, \
    {"wake-up", (enum section)(link), TIME, AT(links[link].wake_up), false, 0}, \
    {"acknowledgement", (enum section)(link), TIME, AT(links[link].acknowledgement), false, 0}, \
    {"eager-limit", (enum section)(link), LIMIT, AT(links[link].eager_limit), false, 0}, \
    {"rendezvous", (enum section)(link), RENDEZVOUS, AT(links[link].pull), false, 0}
#define OPERATION_KEY(name, ID, choices) {name, SECTION_COLLECTIVES, ALGORITHM, AT(algorithms[OPERATION_##ID]), true, choices}

static const struct key {
    const char *name;
    enum section section;
    enum value_kind kind;
    size_t offset;
    bool is_curve;
    unsigned algorithms;
} keys[] = {
    {"base", SECTION_PROFILE, BASE, 0, false, 0},
    {"description", SECTION_PROFILE, DESCRIPTION, AT(description), false, 0},
    {"origin", SECTION_PROFILE, ORIGIN, AT(origin), false, 0},
    {"call-overhead", SECTION_PROFILE, TIME, AT(call_overhead), false, 0},
    {"test-overhead", SECTION_PROFILE, TIME, AT(test_overhead), false, 0},
    {"poll-overhead", SECTION_PROFILE, TIME, AT(poll_overhead), false, 0},
    {"connection-time", SECTION_PROFILE, TIME, AT(connection_time), false, 0},
    LINK_KEYS(LINK_INSIDE),
    LINK_KEYS(LINK_BETWEEN),
    {"injection-bandwidth", SECTION_BETWEEN, BANDWIDTH, AT(injection_bandwidth), false, 0},
    {"overhead", SECTION_COLLECTIVES, TIME, AT(collective_overhead), false, 0},
    {"creation-overhead", SECTION_COLLECTIVES, TIME, AT(creation_overhead), false, 0},
    {"reduction-bandwidth", SECTION_COLLECTIVES, BANDWIDTH, AT(reduction_bandwidth), false, 0},
    OPERATION_KEY("barrier", BARRIER, TREE | DOUBLING | RING),
    OPERATION_KEY("bcast", BCAST, TREE | RING | PAIRWISE),
    OPERATION_KEY("scatter", SCATTER, TREE | PAIRWISE),
    OPERATION_KEY("reduce", REDUCE, TREE | RING | PAIRWISE),
    OPERATION_KEY("gather", GATHER, TREE | PAIRWISE),
    OPERATION_KEY("allreduce", ALLREDUCE, TREE | DOUBLING | RING),
    OPERATION_KEY("allgather", ALLGATHER, DOUBLING | RING | PAIRWISE),
    OPERATION_KEY("alltoall", ALLTOALL, DOUBLING | PAIRWISE),
    OPERATION_KEY("reduce-scatter", REDUCE_SCATTER, DOUBLING | RING | PAIRWISE),
    OPERATION_KEY("scan", SCAN, DOUBLING),
};
// clang-format on

struct reading {
    struct profile *profile;
    int section;
    int lines[G_N_ELEMENTS(keys)]; /* where each key was set */
    bool has_values;               /* which a base would overwrite */
};

void profile_init(struct profile *profile)
{
    static const enum algorithm small[OPERATION_NEIGHBOURS] = {
        [OPERATION_BARRIER] = ALGORITHM_RECURSIVE_DOUBLING,
        [OPERATION_ALLREDUCE... OPERATION_SCAN] = ALGORITHM_RECURSIVE_DOUBLING};
    *profile = (struct profile){.reduction_bandwidth = INFINITY};
    for (int link = 0; link < LINK_KINDS; link++)
        profile->links[link].eager_limit = INT64_MAX;
    for (int operation = 0; operation < OPERATION_NEIGHBOURS; operation++)
        curve_add(&profile->algorithms[operation], 0, small[operation]);
    curve_add(&profile->algorithms[OPERATION_ALLREDUCE], 64 << 10, ALGORITHM_RING);
    curve_add(&profile->algorithms[OPERATION_ALLGATHER], 64 << 10, ALGORITHM_RING);
    curve_add(&profile->algorithms[OPERATION_ALLTOALL], 256, ALGORITHM_PAIRWISE);
    curve_add(&profile->algorithms[OPERATION_REDUCE_SCATTER], 64 << 10, ALGORITHM_PAIRWISE);
}

static bool parse_algorithm(const struct key *key, const char *text, double *value, GError **error)
{
    const char *choices[G_N_ELEMENTS(algorithm_names)] = {0};
    int algorithms[G_N_ELEMENTS(algorithm_names)] = {0};
    for (int algorithm = 0, count = 0; algorithm_names[algorithm]; algorithm++)
        if (key->algorithms >> algorithm & 1) {
            algorithms[count] = algorithm;
            choices[count++] = algorithm_names[algorithm];
        }
    int choice = key_choose("algorithm", text, choices, error);
    *value = algorithms[MAX(choice, 0)];
    return choice >= 0;
}

static bool parse_number(const struct key *key, const char *text, double *value, GError **error)
{
    return key->kind == TIME        ? quantity_parse_delay(text, value, error)
           : key->kind == BANDWIDTH ? quantity_parse_bandwidth(text, value, error)
                                    : parse_algorithm(key, text, value, error);
}

/* One value, or "SIZE: VALUE, SIZE: VALUE". */
static bool parse_curve(const struct key *key, const char *text, struct curve *curve, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", strchr(text, ':') ? CURVE_POINTS + 1 : 1);
    curve->count = 0;
    for (char **item = items; *item && (item[1] || *g_strstrip(*item)); item++) {
        char *colon = strchr(*item, ':');
        struct curve_point point = {0};
        if (curve->count == CURVE_POINTS)
            return tool_fail(error, "there are more than %d sizes", CURVE_POINTS);
        if (!colon && items[1])
            return tool_fail(error, "\"%s\" is not \"SIZE: VALUE\"; decimals take a point, not a comma",
                             text_printable(g_strstrip(*item)).text);
        if (colon)
            *colon = '\0';
        if ((colon && !text_parse_size(*item, &point.bytes, error)) ||
            !parse_number(key, g_strstrip(colon ? colon + 1 : *item), &point.value, error))
            return false;
        if (curve->count && point.bytes <= curve->points[curve->count - 1].bytes)
            return tool_fail(error, "the sizes must ascend");
        curve_add(curve, point.bytes, point.value);
    }
    return curve->count || tool_fail(error, "there is no value");
}

static bool load_shipped(struct profile *profile, const char *name, GError **error);

static bool parse_value(const struct key *key, const char *text, struct profile *profile, GError **error)
{
    void *field = (char *)profile + key->offset;
    int choice;
    switch (key->kind) {
    case BASE: {
        g_autofree struct profile *own = g_memdup2(profile, sizeof *profile);
        bool good = load_shipped(profile, text, error);
        memcpy(profile->description, own->description, sizeof own->description);
        profile->origin = own->origin;
        return good;
    }
    case DESCRIPTION:
        g_strlcpy(field, text_printable(text).text, sizeof profile->description);
        return true;
    case ORIGIN:
        choice = key_choose("origin", text, origin_names, error);
        profile->origin = (enum origin)MAX(choice, 0);
        return choice >= 0;
    case RENDEZVOUS:
        choice = key_choose("protocol", text, rendezvous_names, error);
        *(bool *)field = choice > 0;
        return choice >= 0;
    case LIMIT:
        return quantity_parse_limit(text, field, error);
    default:
        return key->is_curve ? parse_curve(key, text, field, error) : parse_number(key, text, field, error);
    }
}

static const struct key *find_key(int section, const char *typed, GError **error)
{
    const char *names[G_N_ELEMENTS(keys) + 1] = {0};
    const struct key *first = keys;
    while ((int)first->section != section)
        first++;
    for (const struct key *key = first; key < keys + G_N_ELEMENTS(keys) && key->section == first->section;
         key++)
        names[key - first] = key->name;
    int choice = key_choose("key", typed, names, error);
    return choice < 0 ? NULL : first + choice;
}

static bool read_line(const struct key_line *line, void *data, GError **error)
{
    struct reading *reading = data;
    if (!line->key)
        return (reading->section = key_choose("section", line->section, section_names, error)) >= 0;
    const struct key *key = find_key(reading->section, line->key, error);
    if (!key)
        return false;
    if (reading->lines[key - keys])
        return tool_fail(error, "%s was already set on line %d", key->name, reading->lines[key - keys]);
    if (key->kind == BASE && reading->has_values)
        return tool_fail(error, "base must come before the values that change it");
    reading->lines[key - keys] = line->number;
    reading->has_values |= key->kind > ORIGIN;
    if (reading->section < LINK_KINDS)
        reading->profile->has_link[reading->section] = true;
    if (parse_value(key, line->value, reading->profile, error))
        return true;
    g_prefix_error(error, "%s: ", key->name);
    return false;
}

/* The suffix is optional. */
static bool load_shipped(struct profile *profile, const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(shipped) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(shipped); i++)
        names[i] = shipped[i].name;
    g_autofree char *stem = g_ascii_strdown(name, -1);
    if (g_str_has_suffix(stem, SUFFIX))
        stem[strlen(stem) - strlen(SUFFIX)] = '\0';
    int choice = key_choose("profile", stem, names, error);
    struct reading reading = {.profile = profile, .section = SECTION_PROFILE};
    return choice >= 0 && key_file_parse(names[choice], shipped[choice].text, read_line, &reading, error);
}

static bool check_links(const struct reading *reading, const char *name, GError **error)
{
    const struct profile *profile = reading->profile;
    for (const struct key *key = keys; key < keys + G_N_ELEMENTS(keys); key++) {
        int kind = (int)key->section;
        if (kind >= LINK_KINDS || !reading->lines[key - keys])
            continue;
        const struct link *link = &profile->links[kind];
        if (!link->latency.count || !link->bandwidth.count)
            return tool_fail(error, "%s:%d: [%s] has no %s", name, reading->lines[key - keys],
                             section_names[kind], link->latency.count ? "bandwidth" : "latency");
    }
    return profile->has_link[LINK_INSIDE] || profile->has_link[LINK_BETWEEN] ||
           tool_fail(error, "%s:1: a profile needs [inside] or [between], with latency and bandwidth", name);
}

static void copy_missing_link(struct profile *profile)
{
    for (int link = 0; link < LINK_KINDS; link++)
        if (!profile->has_link[link])
            profile->links[link] = profile->links[!link];
}

bool profile_load(struct profile *profile, const char *name, GError **error)
{
    profile_init(profile);
    struct reading reading = {.profile = profile, .section = SECTION_PROFILE};
    if (strchr(name, G_DIR_SEPARATOR) ||
        (g_file_test(name, G_FILE_TEST_EXISTS) && !g_file_test(name, G_FILE_TEST_IS_DIR))) {
        if (!key_file_read(name, read_line, &reading, error) || !check_links(&reading, name, error))
            return false;
    } else if (!load_shipped(profile, name, error)) {
        g_prefix_error(error, "%s: no such file, and an ", name);
        return false;
    }
    copy_missing_link(profile);
    return true;
}

void profile_load_shipped(struct profile *profile, const char *name)
{
    profile_init(profile);
    load_shipped(profile, name, NULL);
    copy_missing_link(profile);
}

void profile_print_shipped(void)
{
    g_autofree struct profile *profile = g_new(struct profile, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(shipped); i++) {
        profile_load_shipped(profile, shipped[i].name);
        printf("%-15s %-9s %s\n", shipped[i].name, origin_names[profile->origin], profile->description);
    }
}

static void append_size(GString *text, int64_t bytes)
{
    int power = !bytes || bytes % 1024 ? 0 : bytes % (1 << 20) ? 1 : 2;
    g_string_append_printf(text, "%" G_GINT64_FORMAT "%s", bytes >> (10 * power),
                           (const char *[]){"B", "KiB", "MiB"}[power]);
}

static void append_number(GString *text, const struct key *key, double value)
{
    if (key->kind == TIME)
        g_string_append_printf(text, value < 1e4 ? "%.0fns" : "%.2fus", value < 1e4 ? value : value / 1e3);
    else
        g_string_append(text, key->kind == BANDWIDTH ? quantity_bandwidth(value).text
                                                     : algorithm_names[(int)value]);
}

static void append_curve(GString *text, const struct key *key, const struct curve *curve)
{
    if (!curve->count)
        append_number(text, key, key->kind == BANDWIDTH ? INFINITY : 0);
    for (int i = 0; i < curve->count; i++) {
        if (curve->count > 1) {
            append_size(g_string_append(text, i ? ", " : ""), curve->points[i].bytes);
            g_string_append(text, ": ");
        }
        append_number(text, key, curve->points[i].value);
    }
}

static void append_value(GString *text, const struct key *key, const struct profile *profile)
{
    const void *field = (const char *)profile + key->offset;
    if (key->is_curve)
        append_curve(text, key, field);
    else if (key->kind == DESCRIPTION)
        g_string_append(text, field);
    else if (key->kind == ORIGIN)
        g_string_append(text, origin_names[profile->origin]);
    else if (key->kind == RENDEZVOUS)
        g_string_append(text, rendezvous_names[*(const bool *)field]);
    else if (key->kind == LIMIT && *(const int64_t *)field == INT64_MAX)
        g_string_append(text, "unlimited");
    else if (key->kind == LIMIT)
        append_size(text, *(const int64_t *)field);
    else
        append_number(text, key, *(const double *)field);
}

bool profile_save(const struct profile *profile, const char *path, GError **error)
{
    static const char *const comments[SECTIONS] = {
        "Two ranks of one node. A value is one number, or a list of \"SIZE: VALUE\".",
        "Ranks of different nodes.", "A network profile for pet --transport-file.",
        "Algorithms, each from a size on."};
    g_autoptr(GString) text = g_string_new("");
    for (const struct key *key = keys + 1; key < keys + G_N_ELEMENTS(keys); key++) {
        if (((int)key->section < LINK_KINDS && !profile->has_link[key->section]) ||
            (key->offset == AT(injection_bandwidth) && profile->injection_bandwidth == 0))
            continue;
        if (!text->len || key->section != key[-1].section)
            g_string_append_printf(text, "%s# %s\n[%s]\n", text->len ? "\n" : "", comments[key->section],
                                   section_names[key->section]);
        g_autoptr(GString) value = g_string_new("");
        append_value(value, key, profile);
        key_append(text, key->name, value->str);
    }
    return key_file_write(path, text, error);
}
