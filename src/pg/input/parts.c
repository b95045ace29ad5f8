/* Gives a grouped call's rows the names and totals of their groups. */
#include "pg/input/parts.h"

#include "pg/output/records.h"

/* Returns each list's group, and gives the rows the groups' names and totals. */
static uint32_t *describe_groups(Input *input)
{
    Call *call = input->call;
    Values *names = input->aside.values;
    ResultGroup *groups =
        memset(call_keep(call, names->end, sizeof *groups), 0, names->end * sizeof *groups);
    uint32_t *group_of_list = NEW(call->owner, uint32_t, input->dataset.count);

    for (size_t list = 0; list < input->dataset.count; list++) {
        group_of_list[list] =
            (uint32_t)column_at(input->aside.ids, dataset_start(&input->dataset, list));
        groups[group_of_list[list]].total++;
        job_tick(call->owner, 3);
    }
    groups[NULL_ID].name = NULL_FIELD;
    for (uint32_t id = names->first; id < names->end; id++)
        if (groups[id].total > 0)
            groups[id].name = field(label_datum(call_keep_label(call, values_text(names, id))));
    job_free(call->owner, input->aside.ids.data);
    call->results->groups = groups;
    return group_of_list;
}

void mine_parts(Input *input, const Items *items, const Thresholds *thresholds, PartMiner mine,
                const void *context)
{
    Call *call = input->call;
    int64 min_total = integer_argument(call->arguments, &min_total_parameter);

    if (!aside_is_group(&input->aside)) {
        mine(call->owner, &(Part){items->view, NULL, thresholds->query, call_sink(call)}, context);
        return;
    }
    groups_mine(call->owner, &items->view,
                &(GroupQuery){describe_groups(input), input->aside.values->end, Max(min_total, 1),
                              *thresholds, mine, context},
                call_sink(call));
}
