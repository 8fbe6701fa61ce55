# fairsweep on KubeRay 1.5.1 or later: `kubectl apply -f cluster/rayjob.yaml`. docs/clusters.md has the rest.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: fairsweep
spec:
  # EDIT. --cpus and --gpus-per-trial state the demand, and KubeRay adds workers until it is met.
  entrypoint: >-
    python -m platform.sweep --space cicfm_pareto --data /data/stays.csv --label died --sensitive sex --id stay
    --time hour --set '*.encoder=lstm' --out /data/run --address auto --cpus 32 --gpus-per-trial 0.25
  backoffLimit: 2  # a job that fails starts again on a new cluster, and resumes from the run folder
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {idleTimeoutSeconds: 300}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}  # the head only drives the sweep
      template:
        spec:
          containers:
            - name: head
              image: &image YOUR.REGISTRY/fairsweep:latest  # EDIT: built from cluster/Dockerfile
              resources:
                requests: {cpu: "2", memory: 16Gi}
                limits: {cpu: "2", memory: 16Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: YOUR-CLAIM}  # EDIT: holds the data and the run. Workers need no disk.
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources:
                  requests: {cpu: "4", memory: 14Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "4", memory: 14Gi, nvidia.com/gpu: "1"}
