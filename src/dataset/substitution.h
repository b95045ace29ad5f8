/*
 * Replaces each id in a Dataset's baskets by a set of ids, as a hierarchy does. If gin becomes gin
 * and spirits, and rum becomes rum and spirits, the basket {gin, rum} becomes {gin, spirits, rum}.
 */
#pragma once

#include "dataset/view.h"

/*
 * `substitutes` lists the new ids, which are below `id_count`, for each old one. The lists have no
 * attributes, and come out as sets.
 */
Dataset dataset_substitute(Worker *owner, const Dataset *dataset, InvertedIndex substitutes,
                           size_t id_count);
