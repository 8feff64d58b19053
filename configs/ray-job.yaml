# A runtime environment that uploads this checkout and installs it on every node. From its root:
#   export RAY_AUTH_TOKEN=THE_TOKEN    # what `ray get-auth-token` prints on the head node
#   ray job submit --runtime-env configs/ray-job.yaml -- \
#     knightshift solve s3://BUCKET/boards -o s3://BUCKET/run --config configs/cluster.toml
working_dir: .
excludes: [/.git, /.venv, /benchmarks, /docs, /runs, /tests]
pip:
  - ${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}
