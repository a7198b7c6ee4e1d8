models:
  default:
    base_url: ${LLAMA_URL:-http://127.0.0.1:8080/v1}
    name: smollm3-3b
    # The same as llama-server's -c, so that prompts are shortened to fit.
    context_window: 8192
    max_output_tokens: 1024
    temperature: 0
    price: {input: 0, output: 0}
# A call can take minutes on a CPU, so a run that is going nowhere stops early.
limits: {max_replans: 2, max_model_calls: 12}
