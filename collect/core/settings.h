/* The PEAT_TRACTOR_ settings. This one table yields their parsing, the launcher's flags and help, and
 * docs/settings.md. */
#pragma once

#include "collect/format/error.h"
#include "collect/format/schema.h"

#define SETTING_PREFIX "PEAT_TRACTOR_"
#define MAX_RETURN_LEVELS 128
#define LIST_SEPARATORS " \t\r\n,;"

enum setting_type {
    TYPE_SWITCH,
    TYPE_NUMBER,
    TYPE_NAME,
    TYPE_PATH,
    TYPE_FUNCTIONS,
    TYPE_LEVELS,
    TYPE_SIZES,
    TYPE_LAYERS,
    TYPE_LIST
};

// clang-format off
/* name, type, default, largest number, effect */
#define SETTINGS(SETTING) \
    SETTING(FILE, TYPE_NAME, "tractor_t", 0, "The mask: a rank's file is MASK.RANK.h5.") \
    SETTING(DIR, TYPE_PATH, ".", 0, "The folder for the trace, made if need be. A relative one is taken from where the program starts.") \
    SETTING(PCONTROL, TYPE_SWITCH, "0", 0, "Record only while the running sum of MPI_Pcontrol's arguments is positive.") \
    SETTING(PC_LEVELS, TYPE_LEVELS, "", 0, "React only to these MPI_Pcontrol levels, of either sign.") \
    SETTING(PCONTROL_FUNCS, TYPE_FUNCTIONS, "", 0, "Record these functions outside the MPI_Pcontrol region too.") \
    SETTING(INCLUDE_EVENTS, TYPE_FUNCTIONS, "", 0, "Record only these functions, even if they are also excluded.") \
    SETTING(EXCLUDE_EVENTS, TYPE_FUNCTIONS, "", 0, "Do not record these functions.") \
    SETTING(CALLS_LIMIT, TYPE_NUMBER, "0", INT64_MAX, "Stop after this many recorded calls of a rank. 0 is no limit.") \
    SETTING(RETURN_LEVELS, TYPE_NUMBER, "0", MAX_RETURN_LEVELS, "Frames of the call stack to record. 0 is the call site alone, or 8 frames for INCLUDE_FULL_STACK_EVENTS.") \
    SETTING(INCLUDE_FULL_STACK_EVENTS, TYPE_FUNCTIONS, "", 0, "Record stacks only for these functions, even if they are also excluded.") \
    SETTING(EXCLUDE_FULL_STACK_EVENTS, TYPE_FUNCTIONS, "", 0, "Record no stacks for these functions.") \
    SETTING(COUNTERS, TYPE_LIST, "", 0, "Up to 8 PAPI events, counted inside and between MPI calls.") \
    SETTING(LAYERS, TYPE_LAYERS, "", 0, "What to record besides MPI: any of collectives, transport, openmp and gpu, or all.") \
    SETTING(WRITE_TRACE, TYPE_SWITCH, "1", 0, "0 keeps statistics only, in constant memory, and writes MASK.summary.csv.") \
    SETTING(BOUNDARIES, TYPE_SIZES, "0,64,1k,16k,256k,4M", 0, "The largest size in each bin of the size histogram, up to 31. pmat and mat read it too.") \
    SETTING(COMPRESS_EVENTS, TYPE_SWITCH, "1", 0, "0 stores plain chunks.") \
    SETTING(USE_REALTIME_DUMP, TYPE_SWITCH, "1", 0, "0 keeps events in memory until MPI_Finalize, so a killed run loses them.") \
    SETTING(TMP_DIR, TYPE_PATH, "", 0, "A node-local folder for the mappings. Without it they go beside the trace, or to /dev/shm if that is on a network or copy-on-write file system.") \
    SETTING(SYSTEM_CLOCK, TYPE_SWITCH, "0", 0, "Read the system clock even where the cycle counter can be trusted.") \
    SETTING(USE_PTPD, TYPE_SWITCH, "0", 0, "The system clock is disciplined by PTP: follow it through the run.") \
    SETTING(PTP_DEVICE, TYPE_PATH, "", 0, "Follow this PTP hardware clock, such as /dev/ptp0.")

#define SETTING_ID(name, type, initial, most, help) SET_##name,
enum setting { SETTINGS(SETTING_ID) SET_COUNT };
// clang-format on

/* The number of LAYERS has a bit for each. */
enum { OPTIONAL_COLLECTIVES, OPTIONAL_TRANSPORT, OPTIONAL_OPENMP, OPTIONAL_GPU, OPTIONAL_COUNT };
#define LAYER_LIBRARY "libtractor.layer-%s.so"
extern const struct optional_layer {
    const char *name, *library;
} optional_layers[OPTIONAL_COUNT];

struct setting_description {
    const char *name;
    enum setting_type type;
    const char *initial;
    int64_t most;
    const char *help;
};

extern const struct setting_description setting_descriptions[SET_COUNT];

struct setting_value {
    const char *text;
    int64_t number;
    bool given;
};

extern struct setting_value settings[SET_COUNT];

/* Fills `settings` from the environment. What is unknown or bad is reported, and the default used. */
void settings_load(void (*report)(const char *problem));

/* A copy without the space around it, which the caller frees, or NULL if nothing is left. */
char *setting_trim(const char *text);

/* Checks a value, other than a list of functions, and gives its number if it has one. */
bool setting_parse(enum setting setting, const char *text, int64_t *number, struct format_error *error);

/* The setting with this name, in any case and with - for _, or SET_COUNT. `nearest` is the best guess. */
enum setting setting_find(const char *name, size_t length, enum setting *nearest);

/* Edit distance, ignoring case, for suggesting a name. */
size_t name_distance(const char *typed, size_t length, const char *known);

/* Moves `*text` to the next item of a list and returns its length, which the caller passes back in. */
size_t list_next(const char **text, size_t length);
