# yaml-language-server: $schema=../../plan/plan.schema.json
goal: Acknowledge every ticket that has no comment yet.
steps:
  - {id: desk, tool: desk_list_tickets}
  - id: replies
    for_each: desk.tickets.filter(t, size(t.comments) == 0)
    max_items: 10
    tool: desk_add_comment
    args: {ticket: "${item.id}", text: "We are looking into this: ${item.title}."}
answer: Acknowledged ${size(replies)} tickets.
