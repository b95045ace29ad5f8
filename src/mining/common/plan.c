/* The notation of plans. */
#include "mining/common/plan.h"

_Static_assert(CHOICE_COUNT <= MAX_PLAN_CHOICES, "a job has no room for all choices");

const ChoiceNames choice_names[] = {
    [CHOICE_RULES] = {"rules", {"stored", "in_rounds", "streamed", "branch_and_bound"}},
    [CHOICE_BIBIT_ROUTE] = {"bibit_route", {"pairs", "columns"}},
    [CHOICE_ITEMSETS] = {"itemsets",
                         {"bitmaps", "lists", "transposed", "apriori", "levels", "products"}},
    [CHOICE_SEQUENCES] = {"sequences", {"bitmaps", "lists", "step_masks"}},
    [CHOICE_REPRESENTATION] = {"representation", {"bitmaps", "lists"}},
    [CHOICE_GPU_KERNEL] = {"gpu_kernel", {"tensor", "popc", "candidate"}},
    [CHOICE_APRIORI_COUNTING] = {"apriori_counting", {"slicing", "bitmaps"}},
    [CHOICE_SPAM_MODE] = {"spam_mode", {"candidate", "transaction"}},
    [CHOICE_SIMD] = {"simd", {"portable", "avx2", "avx512"}},
    [CHOICE_PROJECTION] = {"projection", {"on", "off"}},
    [CHOICE_SMALL_NODES] = {"small_nodes", {"on", "off"}},
    [CHOICE_WIDE_BITMAPS] = {"wide_bitmaps", {"on", "off"}},
    [CHOICE_SPARSE_PAIRS] = {"sparse_pairs", {"on", "off"}},
    [CHOICE_LONE_PAIRS] = {"lone_pairs", {"on", "off"}},
    [CHOICE_COUNTEREXAMPLES] = {"counterexamples", {"on", "off"}},
    [CHOICE_POSITION_MASKS] = {"position_masks", {"on", "off"}},
    [CHOICE_BACKWARD_PRUNING] = {"backward_pruning", {"on", "off"}},
    [CHOICE_CANCELLING] = {"cancelling", {"on", "off"}},
    [CHOICE_KEPT_CUBES] = {"kept_cubes", {"on", "off"}},
    [CHOICE_SHORT_LISTS] = {"short_lists", {"on", "off"}},
    [CHOICE_EMULATE_GPU] = {"emulate_gpu", {"on", "off"}},
    [CHOICE_EAGER_THREADS] = {"eager_threads", {"on", "off"}},
    [CHOICE_INDEX_PAUSES] = {"index_pauses", {"on", "off"}},
};
