/* Prints the reference part of docs/matched-file.md from the declarations of the tables. */
#include <stdio.h>

#include "collect/format/matched.h"

static void print_columns(const struct matched_schema *schema)
{
    puts("| name | type | unit | meaning |\n|---|---|---|---|");
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct matched_column *column = &schema->columns[i];
        printf("| `%s`%s | ", column->name, i >= schema->column_count - schema->optional_count ? " †" : "");
        if (column->type == VALUE_TEXT)
            printf("text | ");
        else
            printf("%s%zu | ", column->type == VALUE_REAL ? "float" : "int", 8 * column->size);
        if (column->target == MATCHED_TABLES_COUNT)
            printf("%s", column->unit);
        else
            printf("row of `/%s`", matched_schemas[column->target].name);
        printf(" | %s |\n", column->description);
    }
}

int main(void)
{
    puts("### Root attributes\n");
    print_columns(&matched_summary_schema);
    for (int table = 0; table < MATCHED_TABLES_COUNT; table++) {
        printf("\n### `/%s`\n\nA row is %s.\n\n", matched_schemas[table].name,
               matched_schemas[table].description);
        print_columns(&matched_schemas[table]);
    }
    return 0;
}
