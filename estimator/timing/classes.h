/* What the name of an MPI function tells the estimator. */
#pragma once

#include "estimator/timing/model.h"

/* In place of an operation: one that makes or frees an object, and one that only the sizes can tell. */
enum { OPERATION_CREATION = OPERATION_NEIGHBOURS + 1, OPERATION_UNNAMED };

/* Fills in site_classes and function_operations. */
void classes_assign(struct model *model);
