"""Trains a model on a dataset's prompts by GRPO: `python recipes/train_with_trl.py DATASET OUT`.

The sizes are the smallest that show a step. For real work raise them all, and use a GPU.
"""

import sys

import datasets
from trl import GRPOConfig, GRPOTrainer

import pipeline

MOST_TOKENS = 24

folder, output = sys.argv[1:]
boards = datasets.load_dataset(folder, split="train")
chats = boards.map(lambda row: {"prompt": [{"role": "user", "content": row["prompt"]}]})


def reward(completion_ids, board, goal, **ignored):
    """TRL's own texts lack the special tokens that mark thoughts, and may have been cut off."""
    texts = trainer.processing_class.batch_decode(completion_ids, skip_special_tokens=False)
    scores = pipeline.reward(texts, board, goal)
    is_whole = [len(ids) < MOST_TOKENS for ids in completion_ids]
    return [score if whole else 0.0 for score, whole in zip(scores, is_whole, strict=True)]


trainer = GRPOTrainer(
    model="HuggingFaceTB/SmolLM2-135M-Instruct",
    reward_funcs=reward,
    train_dataset=chats,
    args=GRPOConfig(
        output_dir=output,
        max_steps=2,
        num_generations=2,
        per_device_train_batch_size=2,
        max_completion_length=MOST_TOKENS,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        use_cpu=True,
        bf16=False,
    ),
)
trainer.train()
trainer.save_model()
