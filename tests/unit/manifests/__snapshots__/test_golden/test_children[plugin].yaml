apiVersion: v1
kind: ConfigMap
metadata:
  name: qwen3-metrics
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: qwen3
data:
  metrics.json: '{}'
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: qwen3-baseline
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: qwen3
    specinference.io/variant: baseline
spec:
  replicas: 1
  selector:
    matchLabels:
      specinference.io/inference: qwen3
      specinference.io/variant: baseline
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  progressDeadlineSeconds: 18900
  revisionHistoryLimit: 2
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: specinference
        specinference.io/profile: NeuronPlugin
        specinference.io/inference: qwen3
        specinference.io/variant: baseline
      annotations:
        kubectl.kubernetes.io/default-container: vllm
        karpenter.sh/do-not-disrupt: 'true'
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        node.kubernetes.io/instance-type: trn2.48xlarge
      tolerations:
      - key: aws.amazon.com/neuron
        operator: Exists
        effect: NoSchedule
      schedulerName: my-scheduler
      terminationGracePeriodSeconds: 300
      shareProcessNamespace: true
      initContainers:
      - name: metrics
        image: specinference:golden
        command:
        - specinference
        args:
        - sidecar
        - --engine-url
        - http://127.0.0.1:8000
        - --variant
        - baseline
        - --port
        - '9464'
        - --inference
        - qwen3
        - --profile
        - NeuronPlugin
        - --settings
        - /etc/specinference/metrics.json
        - --fetch-plan
        - '{"models":{"/models/target":"Qwen/Qwen3-32B"},"cache":"/cache","compiled":{"folder":"/compiled/model","shape":{"image":"public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.16.0-neuronx-py312-sdk2.31.1-ubuntu24.04","instanceFamily":"trn2","args":"[\"--tensor-parallel-size\", \"32\", \"--max-model-len\", \"1024\", \"--max-num-seqs\", \"4\", \"--no-enable-prefix-caching\", \"--num-gpu-blocks-override\", \"4\", \"--additional-config\", \"{\\\"override_neuron_config\\\":{\\\"save_sharded_checkpoint\\\":true}}\"]","env":"c2f567c2c8"}}}'
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: HOME
          value: /tmp
        resources:
          requests:
            cpu: 10m
            memory: 96Mi
          limits:
            memory: 256Mi
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: settings
          mountPath: /etc/specinference
          readOnly: true
        - name: compiled
          mountPath: /compiled
        - name: claim-c87a83e096
          mountPath: /cache
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        restartPolicy: Always
        ports:
        - name: metrics
          containerPort: 9464
      - name: fetch
        image: specinference:golden
        command:
        - specinference
        args:
        - job
        - fetch
        - '{"models":{"/models/target":"Qwen/Qwen3-32B"},"cache":"/cache","compiled":{"folder":"/compiled/model","shape":{"image":"public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.16.0-neuronx-py312-sdk2.31.1-ubuntu24.04","instanceFamily":"trn2","args":"[\"--tensor-parallel-size\", \"32\", \"--max-model-len\", \"1024\", \"--max-num-seqs\", \"4\", \"--no-enable-prefix-caching\", \"--num-gpu-blocks-override\", \"4\", \"--additional-config\", \"{\\\"override_neuron_config\\\":{\\\"save_sharded_checkpoint\\\":true}}\"]","env":"c2f567c2c8"}}}'
        env:
        - name: HOME
          value: /tmp
        resources:
          requests:
            cpu: 100m
            memory: 256Mi
          limits:
            memory: 4Gi
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: models
          mountPath: /models
        - name: compiled
          mountPath: /compiled
        - name: claim-c87a83e096
          mountPath: /cache
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
      containers:
      - name: vllm
        image: public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.16.0-neuronx-py312-sdk2.31.1-ubuntu24.04
        command:
        - vllm
        - serve
        args:
        - /models/target
        - --served-model-name
        - Qwen/Qwen3-32B
        - --port
        - '8000'
        - --tensor-parallel-size
        - '32'
        - --max-model-len
        - '1024'
        - --max-num-seqs
        - '4'
        - --no-enable-prefix-caching
        - --num-gpu-blocks-override
        - '4'
        - --additional-config
        - '{"override_neuron_config":{"save_sharded_checkpoint":true}}'
        env:
        - name: NEURON_COMPILED_ARTIFACTS
          value: /compiled/model
        ports:
        - name: http
          containerPort: 8000
        resources:
          requests:
            cpu: '90'
            aws.amazon.com/neuron: '8'
          limits:
            aws.amazon.com/neuron: '8'
        volumeMounts:
        - name: models
          mountPath: /models
        - name: shm
          mountPath: /dev/shm
        - name: compiled
          mountPath: /compiled
        startupProbe:
          httpGet:
            path: /health
            port: http
          periodSeconds: 3
          timeoutSeconds: 10
          failureThreshold: 6000
        readinessProbe:
          httpGet:
            path: /health
            port: http
          periodSeconds: 5
          timeoutSeconds: 10
          failureThreshold: 3
        livenessProbe:
          httpGet:
            path: /health
            port: http
          periodSeconds: 30
          timeoutSeconds: 30
          failureThreshold: 6
        lifecycle:
          preStop:
            httpGet:
              path: /drain
              port: 9464
        securityContext:
          allowPrivilegeEscalation: false
      volumes:
      - name: models
        emptyDir: {}
      - name: shm
        emptyDir:
          medium: Memory
          sizeLimit: 128Gi
      - name: settings
        configMap:
          name: qwen3-metrics
          optional: true
      - name: tmp
        emptyDir: {}
      - name: compiled
        emptyDir: {}
      - name: claim-c87a83e096
        persistentVolumeClaim:
          claimName: cache
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: qwen3-speculative
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: qwen3
    specinference.io/variant: speculative
spec:
  replicas: 1
  selector:
    matchLabels:
      specinference.io/inference: qwen3
      specinference.io/variant: speculative
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  progressDeadlineSeconds: 18900
  revisionHistoryLimit: 2
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: specinference
        specinference.io/profile: NeuronPlugin
        specinference.io/inference: qwen3
        specinference.io/variant: speculative
      annotations:
        kubectl.kubernetes.io/default-container: vllm
        karpenter.sh/do-not-disrupt: 'true'
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        node.kubernetes.io/instance-type: trn2.48xlarge
      tolerations:
      - key: aws.amazon.com/neuron
        operator: Exists
        effect: NoSchedule
      schedulerName: my-scheduler
      terminationGracePeriodSeconds: 300
      shareProcessNamespace: true
      initContainers:
      - name: metrics
        image: specinference:golden
        command:
        - specinference
        args:
        - sidecar
        - --engine-url
        - http://127.0.0.1:8000
        - --variant
        - speculative
        - --port
        - '9464'
        - --inference
        - qwen3
        - --profile
        - NeuronPlugin
        - --settings
        - /etc/specinference/metrics.json
        - --fetch-plan
        - '{"models":{"/models/target":"Qwen/Qwen3-32B","/models/draft":"acme/eagle-head"},"cache":"/cache","compiled":{"folder":"/compiled/model","shape":{"image":"public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.16.0-neuronx-py312-sdk2.31.1-ubuntu24.04","instanceFamily":"trn2","args":"[\"--tensor-parallel-size\", \"32\", \"--max-model-len\", \"1024\", \"--max-num-seqs\", \"4\", \"--no-enable-prefix-caching\", \"--num-gpu-blocks-override\", \"4\", \"--additional-config\", \"{\\\"override_neuron_config\\\":{\\\"enable_eagle_speculation\\\":true,\\\"enable_fused_speculation\\\":true,\\\"save_sharded_checkpoint\\\":true}}\", \"--speculative-config\", \"{\\\"max_model_len\\\":1024,\\\"method\\\":\\\"eagle\\\",\\\"model\\\":\\\"/models/draft\\\",\\\"num_speculative_tokens\\\":3}\"]","env":"c2f567c2c8"}}}'
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: HOME
          value: /tmp
        resources:
          requests:
            cpu: 10m
            memory: 96Mi
          limits:
            memory: 256Mi
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: settings
          mountPath: /etc/specinference
          readOnly: true
        - name: compiled
          mountPath: /compiled
        - name: claim-c87a83e096
          mountPath: /cache
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        restartPolicy: Always
        ports:
        - name: metrics
          containerPort: 9464
      - name: fetch
        image: specinference:golden
        command:
        - specinference
        args:
        - job
        - fetch
        - '{"models":{"/models/target":"Qwen/Qwen3-32B","/models/draft":"acme/eagle-head"},"cache":"/cache","compiled":{"folder":"/compiled/model","shape":{"image":"public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.16.0-neuronx-py312-sdk2.31.1-ubuntu24.04","instanceFamily":"trn2","args":"[\"--tensor-parallel-size\", \"32\", \"--max-model-len\", \"1024\", \"--max-num-seqs\", \"4\", \"--no-enable-prefix-caching\", \"--num-gpu-blocks-override\", \"4\", \"--additional-config\", \"{\\\"override_neuron_config\\\":{\\\"enable_eagle_speculation\\\":true,\\\"enable_fused_speculation\\\":true,\\\"save_sharded_checkpoint\\\":true}}\", \"--speculative-config\", \"{\\\"max_model_len\\\":1024,\\\"method\\\":\\\"eagle\\\",\\\"model\\\":\\\"/models/draft\\\",\\\"num_speculative_tokens\\\":3}\"]","env":"c2f567c2c8"}}}'
        env:
        - name: HOME
          value: /tmp
        resources:
          requests:
            cpu: 100m
            memory: 256Mi
          limits:
            memory: 4Gi
        volumeMounts:
        - name: tmp
          mountPath: /tmp
        - name: models
          mountPath: /models
        - name: compiled
          mountPath: /compiled
        - name: claim-c87a83e096
          mountPath: /cache
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
      containers:
      - name: vllm
        image: public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.16.0-neuronx-py312-sdk2.31.1-ubuntu24.04
        command:
        - vllm
        - serve
        args:
        - /models/target
        - --served-model-name
        - Qwen/Qwen3-32B
        - --port
        - '8000'
        - --tensor-parallel-size
        - '32'
        - --max-model-len
        - '1024'
        - --max-num-seqs
        - '4'
        - --no-enable-prefix-caching
        - --num-gpu-blocks-override
        - '4'
        - --additional-config
        - '{"override_neuron_config":{"enable_eagle_speculation":true,"enable_fused_speculation":true,"save_sharded_checkpoint":true}}'
        - --speculative-config
        - '{"max_model_len":1024,"method":"eagle","model":"/models/draft","num_speculative_tokens":3}'
        env:
        - name: NEURON_COMPILED_ARTIFACTS
          value: /compiled/model
        ports:
        - name: http
          containerPort: 8000
        resources:
          requests:
            cpu: '90'
            aws.amazon.com/neuron: '8'
          limits:
            aws.amazon.com/neuron: '8'
        volumeMounts:
        - name: models
          mountPath: /models
        - name: shm
          mountPath: /dev/shm
        - name: compiled
          mountPath: /compiled
        startupProbe:
          httpGet:
            path: /health
            port: http
          periodSeconds: 3
          timeoutSeconds: 10
          failureThreshold: 6000
        readinessProbe:
          httpGet:
            path: /health
            port: http
          periodSeconds: 5
          timeoutSeconds: 10
          failureThreshold: 3
        livenessProbe:
          httpGet:
            path: /health
            port: http
          periodSeconds: 30
          timeoutSeconds: 30
          failureThreshold: 6
        lifecycle:
          preStop:
            httpGet:
              path: /drain
              port: 9464
        securityContext:
          allowPrivilegeEscalation: false
      volumes:
      - name: models
        emptyDir: {}
      - name: shm
        emptyDir:
          medium: Memory
          sizeLimit: 128Gi
      - name: settings
        configMap:
          name: qwen3-metrics
          optional: true
      - name: tmp
        emptyDir: {}
      - name: compiled
        emptyDir: {}
      - name: claim-c87a83e096
        persistentVolumeClaim:
          claimName: cache
---
apiVersion: v1
kind: Service
metadata:
  name: qwen3-baseline
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: qwen3
    specinference.io/variant: baseline
spec:
  selector:
    specinference.io/inference: qwen3
    specinference.io/variant: baseline
  ports:
  - name: http
    port: 8000
    targetPort: http
    protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  name: qwen3-speculative
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: qwen3
    specinference.io/variant: speculative
spec:
  selector:
    specinference.io/inference: qwen3
    specinference.io/variant: speculative
  ports:
  - name: http
    port: 8000
    targetPort: http
    protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  name: qwen3
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: qwen3
spec:
  selector:
    specinference.io/inference: qwen3
    specinference.io/variant: baseline
  ports:
  - name: http
    port: 8000
    targetPort: http
    protocol: TCP
