/* Seeded fuzzing of the profile and regions readers, which the sanitizer build makes strict. A mutated file
 * is refused with its name and line, or else means the same once it has been written and read again. */
#include <glib/gstdio.h>
#include <math.h>

#include "estimator/network/profile.h"
#include "estimator/regions/regions.h"

static const char *const pieces[] = {"\n",
                                     "\r",
                                     "[",
                                     "]",
                                     "=",
                                     ":",
                                     ",",
                                     "#",
                                     " ; ",
                                     "\"",
                                     "'",
                                     "\xff",
                                     "\xc2\xa0",
                                     "\xef\xbb\xbf",
                                     "1e308",
                                     "-1",
                                     "0",
                                     "nan",
                                     "unlimited",
                                     "99999999999999999999",
                                     "GiB",
                                     "us",
                                     "Gb/s",
                                     "%s",
                                     "\033",
                                     "[inside]\n",
                                     "base = ethernet\n",
                                     "ring"};

static const char profile_seed[] =
    "[profile]\nbase = ib-ndr\ndescription = \"a # b\"\n[between]\nlatency = 0: 1us, 4k: 2.5us\n"
    "bandwidth = 1k: 1GB/s, 1M: 200Gb/s # peak\neager-limit = 8KiB\ninjection-bandwidth = 50GB/s\n"
    "[collectives]\nallreduce = 0: tree, 1k: ring\n";
static const char regions_seed[] =
    "[main loop]\nfirst = MPI_Irecv at a.c:10\nlast = a.c:20\n[b]\nname = 'so''lve #1'\n"
    "speed-up = 3x\n[c]\nfrom = a.c:1\nto = MPI_Send at b.so+0x12 ; why\n[kernel]\n";

static char *path, *copy;

static void write_mutation(const char *seed, GRand *random)
{
    g_autoptr(GString) text = g_string_new(seed);
    for (int changes = g_rand_int_range(random, 1, 4); changes-- && text->len > 16;) {
        int at = g_rand_int_range(random, 0, (int)text->len - 8), kind = g_rand_int_range(random, 0, 20);
        if (kind < 10)
            g_string_insert(text, at, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        else if (kind < 15)
            g_string_erase(text, at, g_rand_int_range(random, 1, 8));
        else if (kind < 19)
            text->str[at] = (char)g_rand_int_range(random, 1, 256);
        else
            g_string_truncate(text, (gsize)at);
    }
    g_assert_true(
        g_file_set_contents_full(path, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void check_refusal(const GError *error)
{
    g_assert_true(g_str_has_prefix(error->message, path));
    g_assert_true(
        g_regex_match_simple("^:[1-9][0-9]*: [^\\x00-\\x1f]+$", error->message + strlen(path), 0, 0));
    g_assert_true(g_utf8_validate(error->message, -1, NULL));
}

static void check_same_curve(const struct curve *one, const struct curve *other, double slack)
{
    for (int i = 0; i < one->count; i++) {
        double value = one->points[i].value;
        g_assert_true(one->count == 1 || one->points[i].bytes == other->points[i].bytes);
        g_assert_true(value >= 0 && (value == other->points[i].value ||
                                     fabs(value - other->points[i].value) <= slack + value / 1000));
    }
}

static bool try_profile(void)
{
    static struct profile profile, again;
    g_autoptr(GError) error = NULL;
    if (!profile_load(&profile, path, &error)) {
        check_refusal(error);
        return false;
    }
    g_assert_true(profile_save(&profile, copy, NULL));
    profile_load(&again, copy, &error);
    g_assert_no_error(error);
    for (int link = 0; link < LINK_KINDS; link++) {
        check_same_curve(&profile.links[link].latency, &again.links[link].latency, 0.5);
        check_same_curve(&profile.links[link].bandwidth, &again.links[link].bandwidth, 1e-6);
        g_assert_cmpint(profile.links[link].eager_limit, ==, again.links[link].eager_limit);
    }
    return true;
}

static bool try_regions(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) regions = regions_read(path, &error);
    if (!regions) {
        check_refusal(error);
        return false;
    }
    for (guint i = 0; i < regions->len; i++)
        g_array_index(regions, struct region, i).comment = g_strdup("");
    g_assert_true(regions_write(regions, copy, NULL));
    g_autoptr(GArray) again = regions_read(copy, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(regions->len, ==, again->len);
    for (guint i = 0; i < regions->len; i++) {
        const struct region *one = &g_array_index(regions, struct region, i),
                            *other = &g_array_index(again, struct region, i);
        g_assert_cmpint(one->kind, ==, other->kind);
        g_assert_cmpstr(one->name, ==, other->name);
        g_assert_cmpstr(one->from, ==, other->from);
        g_assert_cmpstr(one->to, ==, other->to);
    }
    return true;
}

static void fuzz(const char *seed, bool (*try_file)(void))
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int rounds = g_strcmp0(g_getenv("PEAT_LONG_TESTS"), "1") == 0 ? 30000 : 1000, accepted = 0;
    for (int round = 0; round < rounds; round++) {
        write_mutation(seed, random);
        g_remove(copy); /* replacing a file would wait for the disk */
        accepted += try_file();
        g_remove(path);
    }
    g_assert_cmpint(accepted, >, rounds / 50);
    g_assert_cmpint(accepted, <, rounds - rounds / 50);
}

int main(void)
{
    g_autofree char *folder = g_dir_make_tmp("peat-test-XXXXXX", NULL);
    path = g_build_filename(folder, "mutated.ini", NULL);
    copy = g_build_filename(folder, "copy.ini", NULL);
    fuzz(profile_seed, try_profile);
    fuzz(regions_seed, try_regions);
    g_remove(copy);
    return g_rmdir(folder);
}
