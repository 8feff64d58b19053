#!/bin/sh
# From a dataset to a trained and graded model, as small as can be. `make recipes` runs it.
set -eux
out=runs/recipes
rm -rf $out/logs

knightshift dataset --split train=1..3,test=4..5 --per-length 4 --prompts \
  -o $out/boards --overwrite

python recipes/train_with_trl.py $out/boards $out/model

lm-eval run --model hf --model_args pretrained=$out/model,dtype=float32 --device cpu \
  --apply_chat_template --include_path recipes/lm_eval --tasks knightshift \
  --limit 3 --gen_kwargs max_gen_toks=24 --log_samples --output_path $out/logs

python recipes/from_lm_eval.py $out/logs > $out/replies.jsonl
knightshift grade $out/replies.jsonl --moves-column replies --samples --group-by model \
  -o $out/grades --overwrite
