#include "pmat/convert/otf2/members.h"

#include "analyses/support/tool.h"

static void set_place(struct members *members, guint index)
{
    const struct member *member = &g_array_index(members->list, struct member, index);
    map_put(&members->places, (uint64_t)member->comm << 32 | (uint32_t)member->rank, index + 1);
}

void members_add(struct members *members, struct member member)
{
    struct member *known = members_find(members, member.comm, member.rank);
    if (!known) {
        g_array_append_val(members->list, member);
        set_place(members, members->list->len - 1);
    } else if (member.position != INT32_MAX) {
        *known = member;
    }
}

static int compare_members(gconstpointer left, gconstpointer right)
{
    const struct member *a = left, *b = right;
    int order = COMPARE(a->comm, b->comm);
    order = order ? order : COMPARE(a->side, b->side);
    order = order ? order : COMPARE(a->position, b->position);
    return order ? order : COMPARE(a->rank, b->rank);
}

void members_sort(struct members *members)
{
    g_array_sort(members->list, compare_members);
    struct member *list = (struct member *)members->list->data;
    for (guint i = 0; i < members->list->len; i++) {
        bool continues = i && list[i - 1].comm == list[i].comm && list[i - 1].side == list[i].side;
        list[i].position = continues ? list[i - 1].position + 1 : 0;
        list[i].number = i ? list[i - 1].number + (list[i - 1].comm != list[i].comm) : 0;
        set_place(members, i);
    }
}
