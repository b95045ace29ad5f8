/*
 * A contrast asks which patterns mark the lists that have a label. Each is the rule from the
 * pattern to the label, and its finding has that rule's counts. It must have a lift above 1, and a
 * higher confidence than each pattern that has one item less.
 */
#pragma once

#include "mining/common/rule_filter.h"

typedef struct Contrast {
    const uint64_t *labelled; /* a bit for each list; some are set, but not all */
    uint32_t label_total;
    RuleFilter
        filter; /* it only ranks: by leverage, or by confidence, which is the order of lift */
} Contrast;
