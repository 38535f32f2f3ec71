#include "analyses/report.h"

#include "analyses/report/digest.h"
#include "analyses/support/tool.h"

static void print_json(const json_t *root, FILE *file)
{
    json_dumpf(root, file, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    fputc('\n', file);
}

static bool report(const char *path, void (*print)(const json_t *root, FILE *file), FILE *file,
                   GError **error)
{
    struct digest digest = {0};
    digest.reader = matched_reader_open(path, &digest.cause);
    if (!digest.reader)
        return tool_fail_format(error, &digest.cause);
    digest.root = json_pack("{so}", "file", digest_text(path));
    digest_add_run(&digest);
    digest_add_costs(&digest);
    digest_add_threads(&digest);
    digest_add_loose_ends(&digest);
    if (!digest.failed)
        print(digest.root, file);
    json_decref(digest.root);
    matched_reader_close(digest.reader);
    return digest.failed ? tool_fail_format(error, &digest.cause) : tool_flush(file, error);
}

bool report_print(const char *matched_path, FILE *file, GError **error)
{
    return report(matched_path, digest_print, file, error);
}

bool report_print_json(const char *matched_path, FILE *file, GError **error)
{
    return report(matched_path, print_json, file, error);
}
