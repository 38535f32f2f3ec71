/* The tables behind the panes and the Analyse menu. The window and the CSV export show the same sheets. */
#pragma once

#include "viewer-gtk/data/target.h"

enum cell_type {
    CELL_TEXT,
    CELL_NUMBER,
    CELL_COUNT,
    CELL_TIME,
    CELL_DURATION,
    CELL_SIZE,
    CELL_SHARE,
    CELL_BANDWIDTH,
    CELL_RATIO,
    CELL_ADDRESS
};

union cell {
    double number;
    const char *text; /* the store's */
};

struct sheet_column {
    const char *title; /* NULL after the last */
    enum cell_type type;
};

enum sheet_chart { CHART_NONE, CHART_HISTOGRAM, CHART_HEAT_MAP };

struct sheet;
struct sheet_kind {
    const char *name, *title;
    const struct sheet_column *columns;
    void (*fill)(struct sheet *sheet, const struct scope *scope, GCancellable *cancel);
    int order; /* the column that the rows are ranked by */
    bool ascending;
    enum sheet_chart chart;
};

/* The first follow the scope, and the second are of the whole run. Each ends with a kind without a name. */
extern const struct sheet_kind pane_kinds[], analysis_kinds[];
const struct sheet_kind *sheet_kind_named(const char *name, GError **error);

struct sheet {
    const struct sheet_kind *kind;
    struct store *store;
    int column_count;
    GArray *rows; /* each a target, and then its cells */
    guint limit;
    bool cut; /* rows past the limit were dropped */
};

#define SHEET_SHOWN_ROWS 20000
#define SHEET_EXPORTED_ROWS 1000000

struct sheet *sheet_new(const struct sheet_kind *kind, const struct scope *scope, guint limit,
                        GCancellable *cancel);
void sheet_free(struct sheet *sheet);
typedef struct sheet Sheet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sheet, sheet_free)

void sheet_add(struct sheet *sheet, struct target target, const union cell *cells);
#define SHEET_ADD(sheet, target, ...) sheet_add(sheet, target, (const union cell[]){__VA_ARGS__})
// clang-format off
#define NUMBER(value) {.number = (double)(value)}
#define WORDS(value) {.text = (value)}
// clang-format on

const struct target *sheet_target(const struct sheet *sheet, guint row);
const union cell *sheet_cells(const struct sheet *sheet, guint row);
int sheet_compare(enum cell_type type, union cell a, union cell b);

/* The caller frees it. */
char *sheet_cell_text(enum cell_type type, union cell cell);

/* An instant, to the nanosecond: "1.234 567 890 s". */
struct text sheet_time_text(double nanoseconds);

/* Numbers are plain, in the unit that the heading names. */
void sheet_write_csv(const struct sheet *sheet, FILE *file);

/* What /matrix and the messages of a scope have in common. */
extern const struct sheet_column traffic_columns[];
