/* pet: estimates a traced run on another system. */
#include "analyses/parallel/exchange.h"
#include "estimator/estimate.h"
#include "estimator/hand_over.h"

static bool serve(const struct request *request, GError **error)
{
    if (request->options.answered)
        return true;
    if (!request->lists_profiles)
        return estimate_run(request, error);
    if (process_self == 0)
        profile_print_shipped();
    return true;
}

int main(int argc, char **argv)
{
    static struct request request;
    GError *error = NULL;
    g_set_prgname("pet");
    if (!hand_over(argv, &error))
        return tool_complain(error);
    if (exchange_start(&argc, &argv, &error) && request_parse(&request, argc, argv, &error) &&
        serve(&request, &error))
        exchange_agree(tool_flush(stdout, &error), &error);
    exchange_exit(error);
}
