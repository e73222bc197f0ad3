# For KubeRay 1.6 or later. Set the image, the bucket and the brokers, and make the secret `crosscurrent`
# as docs/operations.md shows. KubeRay makes Ray's own token.
apiVersion: v1
kind: ConfigMap
metadata:
  name: crosscurrent
data:
  job.toml: |
    output = "s3://my-bucket/news"
    max_actors = 8
    actor_cpus = 0.5
    placement_seconds = 600  # time for Kubernetes to replace a lost worker
    metrics_host = "0.0.0.0"
    metrics_port = 9464

    [sources.wire]
    shards = 8

    [sources.wire.kafka]
    servers = "kafka.example.org:9093"
    topics = ["wire"]

    [sources.wire.kafka.options]
    security_protocol = "SASL_SSL"
    sasl_mechanism = "SCRAM-SHA-512"
    sasl_plain_username = "crosscurrent"
    sasl_plain_password = "${KAFKA_PASSWORD}"
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: crosscurrent
spec:
  entrypoint: crosscurrent --log-format json run /etc/crosscurrent/job.toml
  # Each try has a new cluster, and goes on from the last commit. KubeRay counts failures over the job's
  # whole life and never forgets one, so any limit within reach would one day stop a healthy job.
  backoffLimit: 1000000000
  shutdownAfterJobFinishes: true
  runtimeEnvYAML: |
    env_vars:
      RAY_JOB_STOP_WAIT_TIME_S: "60"
  # KubeRay's own has no securityContext, and a namespace with the restricted Pod Security Standard refuses it.
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      securityContext: &pod-security
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: ray-job-submitter
          image: &image registry.example.org/crosscurrent:0.2.0
          securityContext: &container-security
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: 500m, memory: 200Mi }
            limits: { memory: 1Gi }
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # keeps the samplers on the workers
      template:
        spec:
          securityContext: *pod-security
          containers:
            - name: ray-head
              image: *image
              securityContext: *container-security
              envFrom: &secrets
                - secretRef: { name: crosscurrent }
              ports:
                - { name: gcs-server, containerPort: 6379 }
                - { name: dashboard, containerPort: 8265 }
                - { name: job-metrics, containerPort: 9464 }
              resources:
                requests: { cpu: "2", memory: 4Gi }
                limits: { memory: 4Gi }
              volumeMounts:
                - { name: job, mountPath: /etc/crosscurrent, readOnly: true }
          volumes:
            - name: job
              configMap: { name: crosscurrent }
    workerGroupSpecs:
      - groupName: workers
        replicas: 3  # two can hold the job
        minReplicas: 3
        maxReplicas: 3
        rayStartParams:
          num-cpus: "4"
        template:
          spec:
            securityContext: *pod-security
            containers:
              - name: ray-worker
                image: *image
                securityContext: *container-security
                envFrom: *secrets
                resources:
                  requests: { cpu: "4", memory: 8Gi }
                  limits: { memory: 8Gi }
