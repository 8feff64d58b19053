#!/bin/sh
# From a dataset to a trained and graded model, as small as can be. `make recipes` runs it.
set -eux
out=runs/recipes
rm -rf $out/logs

knightshift dataset --lengths 1..4 --per-length 8 --split train=1/2,test=1/2 --prompts \
  -o $out/boards --overwrite

python recipes/train_with_trl.py $out/boards $out/model

lm-eval run --model hf --model_args pretrained=$out/model,dtype=float32 --device cpu \
  --apply_chat_template --include_path recipes/lm_eval --tasks knightshift \
  --limit 3 --gen_kwargs max_gen_toks=24 --log_samples --output_path $out/logs

knightshift grade "$out/logs/*/samples_*.jsonl" --board-column doc.board \
  --moves-column resps --samples --extract -o $out/grades --overwrite
