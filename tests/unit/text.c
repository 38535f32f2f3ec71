/* Numbers, lists and names as the tools print and read them. */
#include <math.h>
#include <string.h>

#include "analyses/support/text.h"
#include "analyses/symbols_module.h"

#define GIVES(call, expected) g_assert_cmpstr((call).text, ==, expected)

static void test_numbers(void)
{
    GIVES(text_duration(0), "0 ns");
    GIVES(text_duration(999.4), "999 ns");
    GIVES(text_duration(999.6), "1.00 us");
    GIVES(text_duration(9999), "10.0 us");
    GIVES(text_duration(-1234567), "-1.23 ms");
    GIVES(text_duration(600e9), "600 s");
    GIVES(text_duration(3600e9), "60.0 min");
    GIVES(text_duration(86400e9), "24.0 h");
    GIVES(text_size(1023), "1023 B");
    GIVES(text_size(1048575), "1.0 MiB");
    GIVES(text_count(-123456), "-123,456");
    GIVES(text_count(INT64_MIN), "-9,223,372,036,854,775,808");
    GIVES(text_percent(0.314), "31%");
    GIVES(text_percent(0.004), "0.4%");
    GIVES(text_percent(0.997), "99.7%");
    GIVES(text_percent(1e-9), "<0.1%");
    GIVES(text_percent(NAN), "-");
}

static void test_quantities(void)
{
    double time;
    int64_t bytes;
    g_assert_true(text_parse_duration(" 1.5 US\r\n", &time, NULL) && time == 1500);
    g_assert_true(text_parse_duration("0", &time, NULL) && time == 0);
    g_assert_true(text_parse_size("2 GiB", &bytes, NULL) && bytes == INT64_C(2) << 30);
    g_assert_true(text_parse_size("1.5k", &bytes, NULL) && bytes == 1536);
    const char *const bad[] = {"", "ms", "-1s", "1,5s", "nan s", "inf", "1e30k", "1e30s", "3 parsecs"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(text_parse_duration(bad[i], &time, NULL) || text_parse_size(bad[i], &bytes, NULL));
    g_assert_false(text_parse_duration("5", &time, NULL));
}

static void test_ranks(void)
{
    g_autoptr(GArray) ranks = text_parse_ranks(" 9 - 11, 0;1 ,10 3,\r\n", 12, NULL);
    GIVES(text_ranks((int32_t *)ranks->data, ranks->len), "0-1,3,9-11");
    const char *const bad[] = {"", ",", "12", "3-1", "-1", "1-", "1.5", "a", "0-99999999999999999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_null(text_parse_ranks(bad[i], 12, NULL));
    int32_t even[1000];
    for (int32_t i = 0; i < 1000; i++)
        even[i] = 2 * i;
    g_assert_true(g_str_has_suffix(text_ranks(even, 1000).text, "30,... (1000 ranks)"));
}

static void test_names(void)
{
    GIVES(text_printable("a\033[2J\n\302\233\342\200\256b"), "a?[2J???b");
    GIVES(text_shortened("\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9", 5), "\u00e9\u00e9...");
    GIVES(text_symbol("a::operator()(void (*)(int)) const", 80), "a::operator()");
    GIVES(text_symbol("step (outer)", 80), "step (outer)");
    GIVES(text_place("f(int)", "/a/b.c", 7, "/m", 1), "b.c:7");
    GIVES(text_place("", "", 0, "/lib/m.so", 255), "m.so+0xff");
    for (int round = 0; round < 1000; round++) {
        char raw[400] = "";
        for (int i = g_test_rand_int_range(0, sizeof raw - 1); i >= 0; i--)
            raw[i] = (char)g_test_rand_int_range(1, 256);
        raw[sizeof raw - 1] = '\0';
        struct text text = text_symbol(raw, g_test_rand_int_range(0, 300));
        g_assert_true(g_utf8_validate(text.text, -1, NULL) && !strpbrk(text.text, "\033\n\r\177"));
    }
}

static void test_demangling(void)
{
    const char *const cases[][2] = {{"_ZN1a1bEi.constprop.0", "a::b(int)"},
                                    {"__ocean_MOD_step", "ocean::step"},
                                    {"ocean_mp_step_", "ocean::step"},
                                    {"_QMoceanPstep", "ocean::step"},
                                    {"i", NULL},
                                    {"my_mp_init", NULL},
                                    {"_mp_", NULL},
                                    {"", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = symbols_demangle(cases[i][0]);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/text/numbers", test_numbers);
    g_test_add_func("/text/quantities", test_quantities);
    g_test_add_func("/text/ranks", test_ranks);
    g_test_add_func("/text/names", test_names);
    g_test_add_func("/text/demangling", test_demangling);
    return g_test_run();
}
