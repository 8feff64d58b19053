from pipeline.store.task_log import TASK_SCHEMA, read_tasks

__all__ = ["TASK_SCHEMA", "read_tasks"]
