# A run on a cluster that KubeRay makes for it and then removes. See docs/cluster.md.
# Set BUCKET and the image, make the secret, then: kubectl apply -f configs/kuberay-rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: knightshift
spec:
  entrypoint: >-
    knightshift solve s3://BUCKET/boards -o s3://BUCKET/run
    --address auto --timeout 600 --wait-for-workers 900
  backoffLimit: 3 # each restart resumes the run
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token # Ray does not start without one; this needs KubeRay 1.6 or later
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # leave the head to the driver
      template:
        spec:
          containers:
            - name: ray-head
              image: REGISTRY/knightshift:1.0.0
              envFrom:
                - secretRef:
                    name: knightshift-aws
              resources:
                requests: { cpu: "2", memory: 8Gi }
                limits: { cpu: "2", memory: 8Gi }
    workerGroupSpecs:
      - groupName: solvers
        replicas: 1
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: REGISTRY/knightshift:1.0.0
                envFrom:
                  - secretRef:
                      name: knightshift-aws
                resources:
                  requests: { cpu: "8", memory: 12Gi }
                  limits: { cpu: "8", memory: 12Gi }
