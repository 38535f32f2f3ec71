/* Measures a profile of the transport that pet itself runs on. */
#pragma once

#include "estimator/network/profile.h"

/* Every process calls it, after MPI_Init. The first measures against one process of its own node and one of
 * another, where they exist, and gets the profile. */
bool measure_profile(struct profile *profile, GError **error);
