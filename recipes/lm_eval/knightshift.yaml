# A task for lm-evaluation-harness. docs/models.md has the commands.
task: knightshift
dataset_path: runs/recipes/boards  # from `knightshift dataset --prompts`
test_split: test
output_type: generate_until
doc_to_text: prompt
doc_to_target: moves
# Answers for each board. To raise it with an OpenAI-style API, also pass `--gen_kwargs seed=None`:
# the harness sends one seed with every request, so the answers would all be the same.
repeats: 1
generation_kwargs:
  # The harness cuts a reply at its first stop sequence, and a model may write "</answer>" long
  # before its final answer. Without this key, it would cut at the first blank line.
  until: []
  do_sample: true
  temperature: 0.7
  max_gen_toks: 2048
process_results: !function scoring.process_results
metric_list:
  - {metric: score, aggregation: mean, higher_is_better: true}
  - {metric: optimal, aggregation: mean, higher_is_better: true}
metadata:
  version: 2
