"""Trains a model on a dataset's prompts by GRPO: `python recipes/train_with_trl.py DATASET OUT`.

The sizes are the smallest that show a step. For real work raise them all, and use a GPU.
"""

import sys

import datasets
from trl import GRPOConfig, GRPOTrainer

import pipeline

folder, output = sys.argv[1:]
boards = datasets.load_dataset(folder, split="train")
chats = boards.map(lambda row: {"prompt": [{"role": "user", "content": row["prompt"]}]})

trainer = GRPOTrainer(
    model="HuggingFaceTB/SmolLM2-135M-Instruct",
    reward_funcs=pipeline.reward,
    train_dataset=chats,
    args=GRPOConfig(
        output_dir=output,
        max_steps=2,
        num_generations=2,
        per_device_train_batch_size=2,
        max_completion_length=24,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        use_cpu=True,
        bf16=False,
    ),
)
trainer.train()
trainer.save_model()
