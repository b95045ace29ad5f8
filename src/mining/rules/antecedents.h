/*
 * Finds rules by branch and bound, after Webb's OPUS. For each consequent it grows antecedents
 * among that consequent's baskets. A subtree is left as soon as none of its rules can enter the top
 * k, or all of them are redundant. It runs on the CPU.
 */
#ifndef PG_MINE_ANTECEDENTS_H
#define PG_MINE_ANTECEDENTS_H

#include "mining/rules/judge.h"

/* The judge must have an index. */
void search_antecedents(Worker *owner, RuleJudge *judge);

#endif
