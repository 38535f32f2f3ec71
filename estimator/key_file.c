#include "estimator/key_file.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#include "analyses/support/text.h"
#include "analyses/support/tool.h"

#define MAX_FILE_BYTES (1 << 22)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FILLERS " \t-_"

bool key_equal(const char *typed, const char *word)
{
    for (;; typed++, word++) {
        typed += strspn(typed, FILLERS);
        word += strspn(word, FILLERS);
        if (g_ascii_tolower(*typed) != g_ascii_tolower(*word))
            return false;
        if (!*word)
            return true;
    }
}

int key_choose(const char *what, const char *typed, const char *const *words, GError **error)
{
    for (int i = 0; words[i]; i++)
        if (key_equal(typed, words[i]))
            return i;
    g_autofree char *list = g_strjoinv(", ", (char **)words);
    tool_error_set(error, "unknown %s \"%s\"; use one of %s", what, text_printable(typed).text, list);
    return -1;
}

/* A comment mark counts at the start or after a space, so that "kernel#2" is a name. */
static char *cut_comment(char *text)
{
    char *at = text;
    while (*at && !((*at == '#' || *at == ';') && (at == text || g_ascii_isspace(at[-1]))))
        at++;
    *at = '\0';
    return g_strstrip(text);
}

static bool is_blank(char *rest)
{
    return !*cut_comment(rest);
}

/* Works in place. Between quotes, a doubled quote stands for one. */
static char *read_value(char *text, GError **error)
{
    char quote = *g_strchug(text), *to = text;
    if (quote != '"' && quote != '\'')
        return cut_comment(text);
    char *from = text + 1;
    for (; *from && (*from != quote || from[1] == quote); from++)
        *to++ = *(from += *from == quote);
    if (!*from || !is_blank(from + 1)) {
        tool_error_set(error, "a value that begins with a quote must end with one");
        return NULL;
    }
    *to = '\0';
    return text;
}

/* Returns false on an error. A line with nothing on it leaves `line->value` NULL. */
static bool split_line(char *text, struct key_line *line, GError **error)
{
    line->key = line->value = NULL;
    if (!*g_strstrip(text) || *text == '#' || *text == ';')
        return true;
    if (*text == '[') {
        char *end = strchr(text, ']');
        if (!end || !is_blank(end + 1))
            return tool_fail(error, "a section is written [name], on a line of its own");
        *end = '\0';
        line->section = line->value = g_strstrip(text + 1);
        return true;
    }
    char *equals = text + strcspn(text, "=:");
    if (!*equals || equals == text)
        return tool_fail(error, "expected \"key = value\" or \"[section]\", but found \"%s\"",
                         text_printable(text).text);
    *equals = '\0';
    line->key = g_strstrip(text);
    line->value = read_value(equals + 1, error);
    return line->value &&
           (*line->value || tool_fail(error, "%s has no value", text_printable(line->key).text));
}

bool key_file_parse(const char *name, const char *text, key_handler *handler, void *data, GError **error)
{
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    /* This form has plain spaces for those that word processors put in. */
    g_autofree char *plain = g_utf8_normalize(valid, -1, G_NORMALIZE_NFKC);
    struct key_line line = {0};
    for (char *next = plain; *next;) {
        char *start = next, *end = start + strcspn(start, "\r\n");
        next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        line.number++;
        if (!split_line(start, &line, error) || (line.value && !handler(&line, data, error))) {
            g_prefix_error(error, "%s:%d: ", name, line.number);
            return false;
        }
    }
    return true;
}

bool key_file_read(const char *path, key_handler *handler, void *data, GError **error)
{
    FILE *file = g_fopen(path, "rb");
    if (!file)
        return tool_fail(error, "%s: %s", path, g_strerror(errno));
    g_autofree char *text = g_malloc(MAX_FILE_BYTES + 2);
    size_t length = fread(text, 1, MAX_FILE_BYTES + 1, file);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    text[length] = '\0';
    if (cause)
        return tool_fail(error, "%s: %s", path, g_strerror(cause));
    if (length > MAX_FILE_BYTES)
        return tool_fail(error, "%s: a key file is at most %s", path, text_size(MAX_FILE_BYTES).text);
    if (strlen(text) != length)
        return tool_fail(error, "%s: this is not UTF-8 text; save it as that", path);
    return key_file_parse(path, text, handler, data, error);
}

void key_append(GString *text, const char *key, const char *value)
{
    g_autoptr(GString) written = g_string_new(value);
    if (strpbrk(value, "#;\"'")) {
        g_string_replace(written, "\"", "\"\"", 0);
        g_string_append_c(g_string_prepend_c(written, '"'), '"');
    }
    g_string_append_printf(text, "%s = %s\n", key, written->str);
}

bool key_file_write(const char *path, const GString *text, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return tool_fail(error, "%s: this is not a plain file", path);
    return g_file_set_contents(path, text->str, (gssize)text->len, error);
}
