goal: Charge, ask, and charge again.
vars: {who: nobody}
steps:
  - {id: first, tool: charge, args: {who: "${vars.who}-first"}}
  - {id: ask, tool: ask_user, args: {question: Go on?, options: ["yes", "no"]}}
  - {id: second, tool: charge, args: {who: "${vars.who}-second"}}
