goal: Fetch a large value, then charge.
vars: {who: nobody}
steps:
  - {id: big, tool: dump}
  - {id: pay, tool: charge, args: {who: "${vars.who}", size: "${size(big.text)}"}}
answer: Charged ${vars.who}.
