# A runtime environment that uploads this checkout and installs it on every node. From its root:
#   ray job submit --runtime-env configs/ray-job.yaml -- \
#     knightshift solve s3://BUCKET/boards -o s3://BUCKET/run --config configs/cluster.toml
working_dir: .
excludes: [/.git, /.venv, /benchmarks, /docs, /runs, /tests]
pip:
  - ${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}
