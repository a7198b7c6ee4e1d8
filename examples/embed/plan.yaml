goal: Leave a note for the next shift.
vars:
  text: The deploy is finished.
steps:
  - {id: note, tool: save_note, args: {text: "${vars.text}"}}
answer: Saved as ${note.file}
