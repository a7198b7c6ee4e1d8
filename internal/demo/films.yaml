# The scripted replies of the films demo. Each is given when the prompt holds the
# text under "when". A sentence cites findings by a few words of their quotes.
outline:
  title: Two films about identity
  sections:
    - {heading: Artificial intelligence, research: true, question: "Which film is about artificial intelligence, and how does it treat identity?"}
    - {heading: Memory loss, research: true, question: "Which film is about memory loss, and how does it treat identity?"}
    - {heading: Identity compared, research: false, question: "How do the two films differ on identity?"}
    - {heading: Recommendation, research: false, question: "Which suits a group that prefers ambiguity to action?"}
  unmet: ["Where does it stream tonight?"]
approach: Try the medical word, amnesia, and how a plot would put it.
queries:
  - {when: "Approach:", queries: [amnesia, wakes rebuilds who she is]}
  - {when: "Question: Which film is about memory", queries: [memory loss, forgetting]}
  - {when: "Question: Which film is about artificial", queries: [artificial intelligence, machine self]}
findings:
  - {quote: A widow rents her spare room to an artificial intelligence, claim: The Quiet Tenant is about an artificial intelligence.}
  - {quote: The film never settles whether it has a self of its own, claim: The Quiet Tenant leaves the machine's identity open.}
  - {quote: there is no action at all, claim: The Quiet Tenant has no action.}
  - {quote: who or what it is never comes up, claim: Iron Harvest Protocol ignores identity.}
  - {quote: A harbour pilot wakes on a beach with amnesia, claim: Low Tide Ledger is about memory loss.}
  - {quote: She rebuilds who she is from the notebook, claim: In Low Tide Ledger identity is rebuilt from notes.}
  - {quote: "The last third is a chase through the docks. In the final scene a witness confirms her real name", claim: Low Tide Ledger ends in action and with an answer.}
sections:
  - when: "Write: Artificial intelligence"
    sentences:
      - {text: "In The Quiet Tenant, a widow takes in an artificial intelligence trained on 300 of her late husband's letters.", cites: [A widow rents]}
      - {text: The film never settles whether its self is its own or borrowed., cites: [never settles]}
      - {text: "Iron Harvest Protocol has a machine too, but only as a villain whose identity never comes up.", cites: [never comes up]}
  - when: "Write: Memory loss"
    sentences:
      - {text: "In Low Tide Ledger, a harbour pilot wakes with amnesia and a notebook in her own hand.", cites: [harbour pilot]}
      - {text: "She rebuilds who she is from it, though she may have written it to deceive herself.", cites: [She rebuilds]}
  - when: "Write: Identity compared"
    sentences:
      - {text: "Both build a self from writing: one from a dead man's letters, the other from a notebook.", cites: [A widow rents, She rebuilds]}
      - {text: "The Quiet Tenant leaves the question open, while Low Tide Ledger has a witness close it.", cites: [never settles, a witness confirms]}
  - when: "Write: Recommendation"
    sentences:
      - {text: "Choose The Quiet Tenant, which has no action and never settles its question.", cites: [no action at all, never settles]}
      - {text: Low Tide Ledger ends with a chase and answers everything., cites: [a witness confirms]}
  - when: "Write: Introduction"
    sentences:
      - {text: "The Quiet Tenant is about an artificial intelligence, and Low Tide Ledger about amnesia.", cites: [A widow rents, harbour pilot]}
  - when: "Write: Conclusion"
    sentences:
      - {text: "For a group that prefers ambiguity to action, The Quiet Tenant is the better choice.", cites: [never settles, no action at all]}
# The first sentence above has a figure that its quote lacks, which code catches.
repair: {text: "In The Quiet Tenant, a widow takes in an artificial intelligence trained on her late husband's letters.", cites: [A widow rents]}
