/* For tests/fuzz/dump.c. */
#pragma once

#include "cli/dumps/merge.h"
#include "cli/story/job.h"
