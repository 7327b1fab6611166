/* What to do next, and why. */
#pragma once

#include "cli/render/phrase.h"
#include "lib/advice/advice.h"

void phrase_advice(struct phrase *phrase, const struct advice *advice);
