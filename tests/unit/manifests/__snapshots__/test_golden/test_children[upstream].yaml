apiVersion: v1
kind: ConfigMap
metadata:
  name: pair-metrics
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: pair
data:
  metrics.json: '{}'
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pair-baseline
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: pair
    specinference.io/variant: baseline
spec:
  replicas: 1
  selector:
    matchLabels:
      specinference.io/inference: pair
      specinference.io/variant: baseline
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  progressDeadlineSeconds: 2700
  revisionHistoryLimit: 2
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: specinference
        specinference.io/profile: Upstream
        specinference.io/inference: pair
        specinference.io/variant: baseline
      annotations:
        kubectl.kubernetes.io/default-container: vllm
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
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
        - pair
        - --profile
        - Upstream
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
        - '{"models":{"/models/target":"pvc://models/target"}}'
        env:
        - name: HOME
          value: /tmp
        - name: HF_TOKEN
          valueFrom:
            secretKeyRef:
              name: keys
              key: value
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
        - name: claim-ccdcc28ad0
          mountPath: /mnt/claims/models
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
      containers:
      - name: vllm
        image: localhost/vllm:1
        command:
        - vllm
        - serve
        args:
        - /models/target
        - --served-model-name
        - pair
        - --port
        - '8000'
        - --tensor-parallel-size
        - '1'
        - --max-model-len
        - '2048'
        - --max-num-seqs
        - '4'
        env:
        - name: VLLM_API_KEY
          valueFrom:
            secretKeyRef:
              name: keys
              key: value
        ports:
        - name: http
          containerPort: 8000
        resources:
          limits:
            nvidia.com/gpu: '1'
        volumeMounts:
        - name: models
          mountPath: /models
        - name: shm
          mountPath: /dev/shm
        startupProbe:
          httpGet:
            path: /health
            port: http
          periodSeconds: 3
          timeoutSeconds: 10
          failureThreshold: 600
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
      - name: settings
        configMap:
          name: pair-metrics
          optional: true
      - name: tmp
        emptyDir: {}
      - name: claim-ccdcc28ad0
        persistentVolumeClaim:
          claimName: models
          readOnly: true
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pair-speculative
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: pair
    specinference.io/variant: speculative
spec:
  replicas: 1
  selector:
    matchLabels:
      specinference.io/inference: pair
      specinference.io/variant: speculative
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  progressDeadlineSeconds: 2700
  revisionHistoryLimit: 2
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: specinference
        specinference.io/profile: Upstream
        specinference.io/inference: pair
        specinference.io/variant: speculative
      annotations:
        kubectl.kubernetes.io/default-container: vllm
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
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
        - pair
        - --profile
        - Upstream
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
        - '{"models":{"/models/target":"pvc://models/target"}}'
        env:
        - name: HOME
          value: /tmp
        - name: HF_TOKEN
          valueFrom:
            secretKeyRef:
              name: keys
              key: value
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
        - name: claim-ccdcc28ad0
          mountPath: /mnt/claims/models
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
      containers:
      - name: vllm
        image: localhost/vllm:1
        command:
        - vllm
        - serve
        args:
        - /models/target
        - --served-model-name
        - pair
        - --port
        - '8000'
        - --tensor-parallel-size
        - '1'
        - --max-model-len
        - '2048'
        - --max-num-seqs
        - '4'
        - --speculative-config
        - '{"method":"ngram","num_speculative_tokens":4,"prompt_lookup_max":4}'
        env:
        - name: VLLM_API_KEY
          valueFrom:
            secretKeyRef:
              name: keys
              key: value
        ports:
        - name: http
          containerPort: 8000
        resources:
          limits:
            nvidia.com/gpu: '1'
        volumeMounts:
        - name: models
          mountPath: /models
        - name: shm
          mountPath: /dev/shm
        startupProbe:
          httpGet:
            path: /health
            port: http
          periodSeconds: 3
          timeoutSeconds: 10
          failureThreshold: 600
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
      - name: settings
        configMap:
          name: pair-metrics
          optional: true
      - name: tmp
        emptyDir: {}
      - name: claim-ccdcc28ad0
        persistentVolumeClaim:
          claimName: models
          readOnly: true
---
apiVersion: v1
kind: Service
metadata:
  name: pair-baseline
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: pair
    specinference.io/variant: baseline
spec:
  selector:
    specinference.io/inference: pair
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
  name: pair-speculative
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: pair
    specinference.io/variant: speculative
spec:
  selector:
    specinference.io/inference: pair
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
  name: pair
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: pair
spec:
  selector:
    specinference.io/inference: pair
    specinference.io/variant: baseline
  ports:
  - name: http
    port: 8000
    targetPort: http
    protocol: TCP
