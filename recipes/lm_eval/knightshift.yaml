# A task for lm-evaluation-harness. docs/models.md has the commands.
task: knightshift
dataset_path: runs/recipes/boards  # from `knightshift dataset --prompts`
test_split: test
output_type: generate_until
doc_to_text: prompt
doc_to_target: moves
repeats: 2  # answers for each board, for pass@k
generation_kwargs:
  until: ["</answer>"]
  do_sample: true
  temperature: 0.7
  max_gen_toks: 2048
process_results: !function scoring.process_results
metric_list:
  - {metric: score, aggregation: mean, higher_is_better: true}
  - {metric: optimal, aggregation: mean, higher_is_better: true}
metadata:
  version: 1
