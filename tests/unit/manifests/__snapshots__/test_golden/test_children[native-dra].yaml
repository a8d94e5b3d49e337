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
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: qwen3-neuron-daa5de
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: qwen3
spec:
  spec:
    devices:
      requests:
      - name: neuron
        exactly:
          deviceClassName: neuron.aws.com
          allocationMode: ExactCount
          count: 8
          selectors:
          - cel:
              expression: device.attributes['neuron.aws.com'].instanceType == 'trn2.48xlarge'
      constraints:
      - requests:
        - neuron
        matchAttribute: resource.aws.com/devicegroup8_id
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
        specinference.io/profile: NeuronNative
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
      resourceClaims:
      - name: neuron
        resourceClaimTemplateName: qwen3-neuron-daa5de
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
        - NeuronNative
        - --settings
        - /etc/specinference/metrics.json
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
        - '{"models":{"/models/target":"Qwen/Qwen3-32B"},"compiled":{"folder":"/compiled/model","shape":{"image":"public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.21.0.1.0.0-neuronx-py313-sdk2.31.1-ubuntu24.04","instanceFamily":"trn2","args":"[\"--tensor-parallel-size\", \"32\", \"--max-model-len\", \"1024\", \"--max-num-seqs\", \"4\", \"--no-enable-prefix-caching\", \"--additional-config\", \"{\\\"neuron_config\\\":{\\\"on_device_sampling_config\\\":{}}}\"]","env":"3059f8ba91"}}}'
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
        image: public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.21.0.1.0.0-neuronx-py313-sdk2.31.1-ubuntu24.04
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
        - --additional-config
        - '{"neuron_config":{"on_device_sampling_config":{}}}'
        env:
        - name: VLLM_CACHE_ROOT
          value: /compiled/model
        - name: NEURON_SKIP_EFA_AFFINITY
          value: '1'
        - name: VLLM_ENGINE_READY_TIMEOUT_S
          value: '18000'
        - name: VLLM_NEURON_BARRIER_TIMEOUT
          value: '18000'
        - name: VLLM_EXECUTE_MODEL_TIMEOUT_SECONDS
          value: '1200'
        - name: VLLM_NEURON_COMPILATION_TIMEOUT
          value: '1200'
        - name: NEURON_LIBTORCH_COMPILATION_TIMEOUT
          value: '1200'
        - name: NKI_COMPILE_CACHE_URL
          value: /compiled/model/nki
        ports:
        - name: http
          containerPort: 8000
        resources:
          requests:
            cpu: '90'
          claims:
          - name: neuron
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
        specinference.io/profile: NeuronNative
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
      resourceClaims:
      - name: neuron
        resourceClaimTemplateName: qwen3-neuron-daa5de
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
        - NeuronNative
        - --settings
        - /etc/specinference/metrics.json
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
        - '{"models":{"/models/target":"Qwen/Qwen3-32B","/models/draft":"acme/eagle-head"},"compiled":{"folder":"/compiled/model","shape":{"image":"public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.21.0.1.0.0-neuronx-py313-sdk2.31.1-ubuntu24.04","instanceFamily":"trn2","args":"[\"--tensor-parallel-size\", \"32\", \"--max-model-len\", \"1024\", \"--max-num-seqs\", \"4\", \"--no-enable-prefix-caching\", \"--additional-config\", \"{\\\"neuron_config\\\":{\\\"on_device_sampling_config\\\":{}}}\", \"--speculative-config\", \"{\\\"method\\\":\\\"eagle3\\\",\\\"model\\\":\\\"/models/draft\\\",\\\"num_speculative_tokens\\\":3}\"]","env":"3059f8ba91"}}}'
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
        image: public.ecr.aws/neuron/pytorch-inference-vllm-neuronx:0.21.0.1.0.0-neuronx-py313-sdk2.31.1-ubuntu24.04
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
        - --additional-config
        - '{"neuron_config":{"on_device_sampling_config":{}}}'
        - --speculative-config
        - '{"method":"eagle3","model":"/models/draft","num_speculative_tokens":3}'
        env:
        - name: VLLM_CACHE_ROOT
          value: /compiled/model
        - name: NEURON_SKIP_EFA_AFFINITY
          value: '1'
        - name: VLLM_ENGINE_READY_TIMEOUT_S
          value: '18000'
        - name: VLLM_NEURON_BARRIER_TIMEOUT
          value: '18000'
        - name: VLLM_EXECUTE_MODEL_TIMEOUT_SECONDS
          value: '1200'
        - name: VLLM_NEURON_COMPILATION_TIMEOUT
          value: '1200'
        - name: NEURON_LIBTORCH_COMPILATION_TIMEOUT
          value: '1200'
        - name: NKI_COMPILE_CACHE_URL
          value: /compiled/model/nki
        ports:
        - name: http
          containerPort: 8000
        resources:
          requests:
            cpu: '90'
          claims:
          - name: neuron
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
