# A backup: no UIDs, owners or addresses. The children have no status.
apiVersion: specinference.io/v1alpha1
kind: SpeculativeInference
metadata:
  name: chat
  generation: 3
spec:
  engine:
    dtype: float32
    extraArgs:
    - --swap-space=0
    - --disable-log-requests
    image: localhost/vllm-cpu:0.9.1
    maxModelLen: 512
    maxNumSeqs: 4
    profile: Upstream
    resources:
      limits:
        aws.amazon.com/neuron: 8
    tensorParallelSize: 1
  hub: {}
  metrics: {}
  model: pvc://models/SmolLM2-360M-Instruct
  pod: {}
  preflightPolicy: Enforce
  replicas:
    baseline: 1
    speculative: 1
  speculation:
    draftModel: pvc://models/SmolLM2-135M-Instruct
    method: DraftModel
    numSpeculativeTokens: 3
  traffic:
    allowGreedy: false
    benchmarkRef:
      name: my-prompts
    variant: Auto
status:
  baseline:
    endpoint: http://chat-baseline.default.svc:8000
    phase: Ready
    readyReplicas: 1
    replicas: 1
    since: '2026-12-25T10:31:05Z'
    upToDate: true
  conditions:
  - lastTransitionTime: '2026-12-25T10:36:56Z'
    message: The baseline variant is ready. The speculative variant is ready.
    observedGeneration: 3
    reason: Available
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T10:29:43Z'
    message: The models passed.
    observedGeneration: 3
    reason: Passed
    status: 'True'
    type: PreflightPassed
  - lastTransitionTime: '2026-12-25T10:29:44Z'
    message: The variants differ in speculation alone.
    observedGeneration: 3
    reason: SameSettings
    status: 'True'
    type: Comparable
  - lastTransitionTime: '2026-12-25T10:31:00Z'
    message: The front Service points at the baseline variant, because the SpeculativeBenchmark my-prompts has no
      verdict on the current settings.
    observedGeneration: 3
    reason: NoVerdict
    status: 'True'
    type: Serving
  endpoint: http://chat.default.svc:8000
  models: {}
  observedGeneration: 3
  serving: baseline
  sharedHash: 0193ee76f1
  speculationHash: bce5a35062
  speculative:
    endpoint: http://chat-speculative.default.svc:8000
    phase: Ready
    readyReplicas: 1
    replicas: 1
    since: '2026-12-25T10:36:56Z'
    upToDate: true
  speedup:
    high: 1.61
    low: 0.78
    value: 1.12
  verdict: Inconclusive
---
apiVersion: specinference.io/v1alpha1
kind: SpeculativeBenchmark
metadata:
  name: my-prompts
  generation: 1
spec:
  concurrency:
  - 1
  inferenceRef:
    name: chat
  marginPercent: 5
  maxDuration: 20m
  workloads:
  - maxPrompts: 6
    maxTokens: 16
    name: tickets
    prompts: configmap://my-prompts/tickets.csv
    temperature: 0
    weight: 1
status:
  completionTime: '2026-12-25T10:32:35Z'
  conditions:
  - lastTransitionTime: '2026-12-25T10:32:35Z'
    message: 'Inconclusive: for tickets at concurrency 1: tokens come at 1.12x (0.78-1.61) the baseline''s speed,
      too close to the margin to call: about 323 prompts in all would settle it'
    observedGeneration: 1
    reason: Complete
    status: 'True'
    type: Ready
  observedGeneration: 1
  phase: Complete
  result: my-prompts-result-1
  scenarios:
  - concurrency: 1
    speedup:
      high: 1.61
      low: 0.78
      value: 1.12
    tokensPerStep: 3.75
    verdict: Inconclusive
    workload: tickets
  sharedHash: 0193ee76f1
  speculationHash: bce5a35062
  speedup:
    high: 1.61
    low: 0.78
    value: 1.12
  verdict: Inconclusive
---
apiVersion: specinference.io/v1alpha1
kind: SpeculativeTuning
metadata:
  name: find-best
  generation: 1
spec:
  borrowDevices: true
  concurrency: 1
  draftModels:
  - pvc://models/SmolLM2-135M-Instruct
  - pvc://models/Missing
  inferenceRef:
    name: chat
  marginPercent: 0
  maxDuration: 10m
  maxTrials: 1
  ngram: false
  numSpeculativeTokens:
    max: 4
    min: 2
  placementTimeout: 15m
  replayPrompts: 4
  resources:
    requests:
      cpu: 200m
      memory: 1Gi
  workloads:
  - maxPrompts: 5
    maxTokens: 16
    name: tickets
    prompts: configmap://my-prompts/tickets.csv
    temperature: 0
    weight: 1
status:
  borrowing: false
  conditions:
  - lastTransitionTime: '2026-12-25T10:35:49Z'
    message: 'Keep the baseline: the best trial, pvc://models/SmolLM2-135M-Instruct at window 4, gave 1.03x (0.62-1.71)
      on held-out prompts, with the verdict Inconclusive. That does not rule out a gain: more prompts or a longer
      maxDuration may show one.'
    observedGeneration: 1
    reason: Complete
    status: 'True'
    type: Ready
  dropped:
  - draftModel: pvc://models/Missing
    message: 'cannot read pvc://models/Missing (No such file or directory): correct the path, or put the files there'
    method: DraftModel
    reason: ModelNotFound
  gridSize: 3
  observedGeneration: 1
  phase: Complete
  predictions:
  - draftModel: pvc://models/SmolLM2-135M-Instruct
    method: DraftModel
    replayed: true
    windows:
    - numSpeculativeTokens: 2
      priorSpeedup: 1.47
      speedup: 1.15
      tokensPerStep: 3
    - numSpeculativeTokens: 3
      priorSpeedup: 1.49
      speedup: 1.11
      tokensPerStep: 3.75
    - numSpeculativeTokens: 4
      priorSpeedup: 1.67
      speedup: 1.21
      tokensPerStep: 5
  recommendation:
    keepBaseline: true
    message: 'Keep the baseline: the best trial, pvc://models/SmolLM2-135M-Instruct at window 4, gave 1.03x (0.62-1.71)
      on held-out prompts, with the verdict Inconclusive. That does not rule out a gain: more prompts or a longer
      maxDuration may show one.'
    speedup:
      high: 1.71
      low: 0.62
      value: 1.03
    verdict: Inconclusive
  sharedHash: 0193ee76f1
  trials:
  - draftModel: pvc://models/SmolLM2-135M-Instruct
    heldOut:
      speedup:
        high: 1.71
        low: 0.62
        value: 1.03
      tokensPerStep: 5
      verdict: Inconclusive
    measured:
      speedup:
        high: 1.31
        low: 1.1
        value: 1.2
      tokensPerStep: 5
      verdict: Inconclusive
    method: DraftModel
    name: chat-trial-1-4ce42
    numSpeculativeTokens: 4
    phase: Complete
    predicted:
      speedup: 1.67
      tokensPerStep: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat-baseline
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: chat
    specinference.io/variant: baseline
  annotations:
    specinference.io/revision: '{"podHash":"0193ee76f1","sharedHash":"0193ee76f1","profile":"Upstream","commits":{}}'
    specinference.io/template: eJztVktv4zYQ/i88W5ZsJ2lioAcjrxaIEyPJ9tIEBU2NbW74WpJy1mvov++QkhU/lN1Fm2Ohizj8NM9vZrQmEjzNqadkuCaCTkG48EaN6b4UU7AKPLgu16mkis4hT6YrMiTOAONqBhYUA9LZPQe0sXrGBSD0k3HeApVtqDcVQ8IW1LdhltRyqjwiptSB4ApI2SFUKe2p51pFd4OrzIs9l3OY0UL4hGnlKX5oUclSCEnKsjIUIy28lrpQ/gHskjMYMRZOj/oFFBnOqHDQIaDoVECNuOHqxTVXHqzkKrpybSmDCViu8wdAozmiBlnWIVxxf75xAoV/r4miMkSN2becOQycS0wvSoRmVCy08+lOKoZZt9fNEMe0xFLkqGSvCs+YFTt38YLnwKhFdJKAmqPVpLACjwvvzTBNe/3fuhk+veFplmURtklz5y3NQWy0DbKzo5OjeN4uel0xBNXF7mwXO0kceM/VPASXgme78aR15N3PTqvgO6jldmImdxf/3I7Glw+T0fklalhSUcCV1TLUbMZB5Pcwa94n1C+qbEYud4MSZ7AaWOqy0yj9427c6MJj6qUhJdq24HRhGUQuWfhSgPPxnZkCcb0sBCRBahvIf3Yy5oGDgktewZqr/nG8w8ulFoWEcaDSTsGDSdQV5LXTlRdvTm6lbQd2kEISHKf5nRJo2tsCQihbdByDc8ipiRacBeeuqBBTyl4e9Y2euzt1aa0OHHHACsv9KjAUvvqYg0KN3K1W91r7Snenkn1yoYtOjo8H/VpybXVhGhGa0K8Ty5fIhzlcOuRy9KVpl43HQfMVgtzKeZAbG4waOuWCe17VIrfaBEKPbm7IcxldRf6byWa6rIlfmZC0e0wUl3BRdXysABbVU+ub8Efila5CVgOn32nCZlJMAu+Hgfbl81ZtZliExQc362c9ReRG8/oJq57jFH7C6J5IWh1SjGQOHmVPxCwZtnAtf5Ba3Iz7yeAkGyd/Kuy+giGsLFta6l+zf5f+Ncdb+X90/V/ZX8W1D6qlWzgmKJcJYzlj/VOaZwdfKJ9GjEsblf93y3vdEnLBWhdU3JdthA8XCTIEuX7W7e1yvf4Io1/uUH2XzfWSQEyexIsk2txeLNX2aZaUB+W0TQy1mDnEO/4t4HvxUtKvtRqBm7tDjnv9Rq4KiZa+BBJUeyyPmcC2E5r6QQV0r9QkcWv8XpnLuQtrPxF6njR98dwyQMJaPZwewe2D/nprGvrqulTSb1p1MXWpgsKGypPTH3bQr/aHW8h9UA7LNIiDT3E0FoEa00iMEME1RDabGr4AKvyinpebINEzs/eDg12EXNKFb0Q9/OWZUS4KC48LjH6hBdLiBLNRMRpT5NwHmD7+VdODOK2W8EF2B9mh4UF7zNHwDNiKVQ1oLDz40KWt9nOL9GnMx+1Tlq0j5yeTIzZ0RaF29oA0fnXBcTqtywPWbF3iaM95gROHjKsZX7b/qWAWZnw+pjGyzYjGNk7edqs2wUEq6um7pafaCu+41DLosRyO4yBU/q8Y4nmAxIUVXm73Qt2b+rjPy+9hg23B
spec:
  progressDeadlineSeconds: 2700
  replicas: 1
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      specinference.io/inference: chat
      specinference.io/variant: baseline
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    type: RollingUpdate
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: vllm
      labels:
        app.kubernetes.io/managed-by: specinference
        specinference.io/inference: chat
        specinference.io/profile: Upstream
        specinference.io/variant: baseline
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - /models/target
        - --served-model-name
        - chat
        - --port
        - '8000'
        - --tensor-parallel-size
        - '1'
        - --max-model-len
        - '512'
        - --max-num-seqs
        - '4'
        - --dtype
        - float32
        - --swap-space=0
        - --disable-log-requests
        command:
        - vllm
        - serve
        image: localhost/vllm-cpu:0.9.1
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            httpGet:
              path: /drain
              port: 9464
              scheme: HTTP
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /health
            port: http
            scheme: HTTP
          periodSeconds: 30
          successThreshold: 1
          timeoutSeconds: 30
        name: vllm
        ports:
        - containerPort: 8000
          name: http
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /health
            port: http
            scheme: HTTP
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 10
        resources:
          limits:
            aws.amazon.com/neuron: '8'
        securityContext:
          allowPrivilegeEscalation: false
        startupProbe:
          failureThreshold: 600
          httpGet:
            path: /health
            port: http
            scheme: HTTP
          periodSeconds: 3
          successThreshold: 1
          timeoutSeconds: 10
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /models
          name: models
        - mountPath: /dev/shm
          name: shm
      dnsPolicy: ClusterFirst
      enableServiceLinks: false
      initContainers:
      - args:
        - sidecar
        - --engine-url
        - http://127.0.0.1:8000
        - --variant
        - baseline
        - --port
        - '9464'
        - --inference
        - chat
        - --profile
        - Upstream
        - --settings
        - /etc/specinference/metrics.json
        command:
        - specinference
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
        - name: HOME
          value: /tmp
        image: localhost/specinference:0.1.0
        imagePullPolicy: IfNotPresent
        name: metrics
        ports:
        - containerPort: 9464
          name: metrics
          protocol: TCP
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 10m
            memory: 96Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65532
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp
          name: tmp
        - mountPath: /etc/specinference
          name: settings
          readOnly: true
      - args:
        - job
        - fetch
        - '{"models":{"/models/target":"pvc://models/SmolLM2-360M-Instruct"}}'
        command:
        - specinference
        env:
        - name: HOME
          value: /tmp
        image: localhost/specinference:0.1.0
        imagePullPolicy: IfNotPresent
        name: fetch
        resources:
          limits:
            memory: 4Gi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65532
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp
          name: tmp
        - mountPath: /models
          name: models
        - mountPath: /mnt/claims/models
          name: claim-ccdcc28ad0
          readOnly: true
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 300
      volumes:
      - emptyDir: {}
        name: models
      - emptyDir:
          medium: Memory
        name: shm
      - configMap:
          defaultMode: 420
          name: chat-metrics
          optional: true
        name: settings
      - emptyDir: {}
        name: tmp
      - name: claim-ccdcc28ad0
        persistentVolumeClaim:
          claimName: models
          readOnly: true
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat-speculative
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: chat
    specinference.io/variant: speculative
  annotations:
    specinference.io/revision: '{"podHash":"0193ee76f1","sharedHash":"0193ee76f1","speculationHash":"bce5a35062","profile":"Upstream","commits":{}}'
    specinference.io/template: eJztVktz4jgQ/i8+Y2wgZDNU7YHKa7cqJFSS2csmlRJyA5rIkkeSyTCU//t0y8YYcGandnPc4oJan/v9dWsTpOBYwhwLRptAshlIS/9YlnVf8xkYBQ5sV+goZYotIAln62AU2Ay4UHMwoDgEnf0zoTOj50ICQj9n1hlgaRtqp2IU8CVzbZgVM4IpVxnNJXNiBUHRCZhS2uFJK+8xecudPPA6gTnLpQu5Vo4JBQb1rKRMg6Iobflgc6dTnSv3AGYlOIw5p9OjfgUVjOZMWugEoNhMQoW4EerV1lcOTCqUd+XaMA5TMEInD4BGE0QN4rgTCCXc+dYJFP69CRRLKXAsgBHcYuwixQyjRGrO5FJbF+1lYxR3e90YcVynWI0ElRwU4hmzYhbWX4gEODOIDkNQC7Qa5kbicelcNoqiXv+3boy/3ugsjmMP22a6s5dpusm0IfGnk9MTf26WvqobgqqSd5olD0MLzgm1oPgicHw/pKgKvvvFakXug1o1czO9u3i5HU8uH6bj80vUsGIyhyujUyrbXIBM7mFe/58ytywT6ju6S0pshgXBahedWukfd5NaFx4jl2ZBgbYNWJ0bDr6dDHzNwTr/n2c54noxBZRCqg1R4NPpRFAbSpGKElZf9Yf+Di9XWuYpTKib9mpOJlEXySunSy92TjbStgc7SmFAjrPkTkk07UwOFEqjIydgLbbVVEvBybkrJuWM8ddHfaMX9k5dGqOpTSyW3Ai3piaFb87nIFdje6vVvdau1N0pZZ8tEel0OBz0K8m10XlWi9CEfpsascJ+WMClxXb2vtSM2XpMmq8QZNfWQbq1wVnGZkIKJ8paJEZn1NPjm5vgufCuIgWy6XbGbAK3zihp95gokcJFSXpfASyqY8bV4Y/lG1tTVqmn3+FhPSym1PcjavviuVGbORZh+cF8/aJniNxq3jxh1ROcxU8Y3VMQlYcII1mAQ9lTkK04sriSP6Ra3kz64eA0noR/KmRfzhHW2X2ZGDb/yYe9wbD5YVG0cPFf02afNxU5Wolzcv1faVPGdQiqpA0cl0ykIecJ5/0zlsRHXygXeYyNapX/0+w9mlEueOty87u2jSl0EWKHIEk+dXv7JKk+wuhXexzZp0G1XRCThP4i9DabG6lcW/WCc6CsNmHGDGYO8VZ8J3zPX6bsW6VG4tbvBMNev5arPEVLX6kJygWY+EwgX6VmblAC7RvLQr9ufi/NJcLSkyGUehHWvPDI3Xqlh8lcLBqU9yQ9oC0SGV14aXz34uhxQuNh4Ll6NM1ozR+PMkrFEWd3RGRvtstS9l2rLpYjUpAb6qbg7Kes/FXO2WV6CEpgFZGYfPJzOqd2m/lmowiuwTMkq+BLYNItq+G9DRI9yw4eXMhM7E+du1rUwyfYnAmZG3hcYvRLLbHVTjEbJUswRdZ+gOnhr5oe+Am4gg+yO4iPDQ/aY/aG58DXvCR1ZuDBEfNb7WMHClWb96uwKFrH2D9MIz8kyhZq7x5IM7e+EDjxNsVR1zQucV0kIscpFkzKvVG0P5tKZk2Yj2w79nE0hLtFrzNykMlqojf0lJvmHZdalgeWwwocrsr95UM8J4hfgvTn9iDUg02Cj4viBx/0oPg=
spec:
  progressDeadlineSeconds: 2700
  replicas: 1
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      specinference.io/inference: chat
      specinference.io/variant: speculative
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    type: RollingUpdate
  template:
    metadata:
      annotations:
        kubectl.kubernetes.io/default-container: vllm
      labels:
        app.kubernetes.io/managed-by: specinference
        specinference.io/inference: chat
        specinference.io/profile: Upstream
        specinference.io/variant: speculative
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - /models/target
        - --served-model-name
        - chat
        - --port
        - '8000'
        - --tensor-parallel-size
        - '1'
        - --max-model-len
        - '512'
        - --max-num-seqs
        - '4'
        - --dtype
        - float32
        - --swap-space=0
        - --disable-log-requests
        - --speculative-config
        - '{"model":"/models/draft","num_speculative_tokens":3}'
        command:
        - vllm
        - serve
        image: localhost/vllm-cpu:0.9.1
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            httpGet:
              path: /drain
              port: 9464
              scheme: HTTP
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /health
            port: http
            scheme: HTTP
          periodSeconds: 30
          successThreshold: 1
          timeoutSeconds: 30
        name: vllm
        ports:
        - containerPort: 8000
          name: http
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /health
            port: http
            scheme: HTTP
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 10
        resources:
          limits:
            aws.amazon.com/neuron: '8'
        securityContext:
          allowPrivilegeEscalation: false
        startupProbe:
          failureThreshold: 600
          httpGet:
            path: /health
            port: http
            scheme: HTTP
          periodSeconds: 3
          successThreshold: 1
          timeoutSeconds: 10
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /models
          name: models
        - mountPath: /dev/shm
          name: shm
      dnsPolicy: ClusterFirst
      enableServiceLinks: false
      initContainers:
      - args:
        - sidecar
        - --engine-url
        - http://127.0.0.1:8000
        - --variant
        - speculative
        - --port
        - '9464'
        - --inference
        - chat
        - --profile
        - Upstream
        - --settings
        - /etc/specinference/metrics.json
        command:
        - specinference
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
        - name: HOME
          value: /tmp
        image: localhost/specinference:0.1.0
        imagePullPolicy: IfNotPresent
        name: metrics
        ports:
        - containerPort: 9464
          name: metrics
          protocol: TCP
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 10m
            memory: 96Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65532
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp
          name: tmp
        - mountPath: /etc/specinference
          name: settings
          readOnly: true
      - args:
        - job
        - fetch
        - '{"models":{"/models/target":"pvc://models/SmolLM2-360M-Instruct","/models/draft":"pvc://models/SmolLM2-135M-Instruct"}}'
        command:
        - specinference
        env:
        - name: HOME
          value: /tmp
        image: localhost/specinference:0.1.0
        imagePullPolicy: IfNotPresent
        name: fetch
        resources:
          limits:
            memory: 4Gi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65532
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp
          name: tmp
        - mountPath: /models
          name: models
        - mountPath: /mnt/claims/models
          name: claim-ccdcc28ad0
          readOnly: true
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 300
      volumes:
      - emptyDir: {}
        name: models
      - emptyDir:
          medium: Memory
        name: shm
      - configMap:
          defaultMode: 420
          name: chat-metrics
          optional: true
        name: settings
      - emptyDir: {}
        name: tmp
      - name: claim-ccdcc28ad0
        persistentVolumeClaim:
          claimName: models
          readOnly: true
---
apiVersion: v1
kind: Service
metadata:
  name: chat
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: chat
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    port: 8000
    protocol: TCP
    targetPort: http
  selector:
    specinference.io/inference: chat
    specinference.io/variant: baseline
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: v1
kind: Service
metadata:
  name: chat-baseline
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: chat
    specinference.io/variant: baseline
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    port: 8000
    protocol: TCP
    targetPort: http
  selector:
    specinference.io/inference: chat
    specinference.io/variant: baseline
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: v1
kind: Service
metadata:
  name: chat-speculative
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: chat
    specinference.io/variant: speculative
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: http
    port: 8000
    protocol: TCP
    targetPort: http
  selector:
    specinference.io/inference: chat
    specinference.io/variant: speculative
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: v1
data:
  metrics.json: '{}'
kind: ConfigMap
metadata:
  name: chat-metrics
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: chat
---
apiVersion: v1
data:
  passed.json: '{"formatVersion":1,"key":"2cb0cee7dc","attempt":1,"time":"2026-12-25T10:29:43Z","result":{"passed":true,"findings":[],"curable":false,"commits":{}}}'
kind: ConfigMap
metadata:
  name: chat-preflight
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/inference: chat
    specinference.io/role: preflight
---
apiVersion: v1
data:
  tuning.json: '{"formatVersion":1,"search":"bc58b6adca","sharedHash":"0193ee76f1","profile":"Upstream","replay":{"windows":[2,3,4],"weights":{"tickets":1.0},"replies":4,"replyTokens":64,"baselineTokenMs":164.58,"targetParameters":361821120,"drafts":[{"method":"DraftModel","draftModel":"pvc://models/SmolLM2-135M-Instruct","pinned":"pvc://models/SmolLM2-135M-Instruct","parameters":134515008,"tokensPerStep":{"tickets":[3.0,3.75,5.0]}}],"dropped":[{"method":"DraftModel","draftModel":"pvc://models/Missing","reason":"ModelNotFound","message":"cannot
    read pvc://models/Missing (No such file or directory): correct the path, or put the files there"}]},"predictions":[{"method":"DraftModel","draftModel":"pvc://models/SmolLM2-135M-Instruct","replayed":true,"windows":[{"numSpeculativeTokens":2,"tokensPerStep":3.0,"speedup":1.15,"priorSpeedup":1.47},{"numSpeculativeTokens":3,"tokensPerStep":3.75,"speedup":1.11,"priorSpeedup":1.49},{"numSpeculativeTokens":4,"tokensPerStep":5.0,"speedup":1.21,"priorSpeedup":1.67}]}],"trials":[{"method":"DraftModel","draftModel":"pvc://models/SmolLM2-135M-Instruct","name":"chat-trial-1-4ce42","numSpeculativeTokens":4,"phase":"Complete","predicted":{"speedup":1.67,"tokensPerStep":5.0},"measured":{"verdict":"Inconclusive","speedup":{"value":1.2,"low":1.1,"high":1.31},"tokensPerStep":5.0},"heldOut":{"verdict":"Inconclusive","speedup":{"value":1.03,"low":0.62,"high":1.71},"tokensPerStep":5.0}}],"recommendation":{"keepBaseline":true,"speedup":{"value":1.03,"low":0.62,"high":1.71},"verdict":"Inconclusive","message":"Keep
    the baseline: the best trial, pvc://models/SmolLM2-135M-Instruct at window 4, gave 1.03x (0.62-1.71) on held-out
    prompts, with the verdict Inconclusive. That does not rule out a gain: more prompts or a longer maxDuration
    may show one."},"trialsAllowed":1}'
kind: ConfigMap
metadata:
  name: find-best-tuning
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/tuning: find-best
---
apiVersion: v1
data:
  result.json: '{"formatVersion":1,"verdict":"Inconclusive","reason":"for tickets at concurrency 1: tokens come
    at 1.12x (0.78-1.61) the baseline''s speed, too close to the margin to call: about 323 prompts in all would
    settle it","advice":"Stay with the Service chat-baseline for now: it takes more prompts or more quiet time to
    tell.","speedup":{"value":1.1246,"low":0.78476,"high":1.6117},"scenarios":[{"workload":"tickets","concurrency":1,"verdict":"Inconclusive","reason":"tokens
    come at 1.12x (0.78-1.61) the baseline''s speed, too close to the margin to call: about 323 prompts in all would
    settle it","finished":true,"prompts":6,"blocks":6,"discardedBlocks":0,"speedup":{"value":1.1246,"low":0.78476,"high":1.6117},"ttftSpeedup":{"value":0.99514,"low":0.65807,"high":1.5049},"e2eSpeedup":{"value":1.0734,"low":0.78667,"high":1.4646},"throughputSpeedup":{"value":1.0738,"low":0.7876,"high":1.464},"lengthRatio":1.0,"identicalOutputs":1.0,"firstDifference":null,"speculationRan":true,"baseline":{"requests":6,"errors":0,"loops":0,"ttftMs":{"mean":1233.0,"p50":1391.1,"p90":1494.2,"p99":1502.4},"itlMs":{"mean":181.9,"p50":183.57,"p90":223.34,"p99":235.06},"e2eMs":{"mean":3961.5,"p50":4172.9,"p90":4816.0,"p99":5009.0},"firstContentMs":null,"meanOutputTokens":16.0,"outputTokensPerSecond":4.0363,"costPerMillionTokens":null,"tokensPerStep":1.0,"acceptanceRate":null},"speculative":{"requests":6,"errors":0,"loops":0,"ttftMs":{"mean":1231.7,"p50":1251.0,"p90":1561.6,"p99":1608.5},"itlMs":{"mean":166.75,"p50":144.66,"p90":236.92,"p99":269.96},"e2eMs":{"mean":3732.9,"p50":3184.7,"p90":5115.3,"p99":5657.9},"firstContentMs":null,"meanOutputTokens":16.0,"outputTokensPerSecond":4.2852,"costPerMillionTokens":null,"tokensPerStep":3.75,"acceptanceRate":0.91667},"histograms":{"ttft":{"lowMs":756.01,"highMs":1629.9,"baseline":[1,0,0,1,0,0,0,0,0,0,0,0,0,0,1,0,1,2,0,0],"speculative":[1,0,0,0,0,0,1,0,0,0,0,0,1,1,0,0,0,0,1,1]},"itl":{"lowMs":116.07,"highMs":276.37,"baseline":[0,0,0,1,1,0,0,1,0,0,0,0,1,1,0,0,1,0,0,0],"speculative":[2,1,0,0,0,0,0,0,1,0,0,0,1,0,0,0,0,0,0,1]},"e2e":{"lowMs":2712.5,"highMs":5775.4,"baseline":[0,1,1,0,0,0,0,0,1,0,0,0,0,2,0,0,1,0,0,0],"speculative":[1,0,0,2,0,1,0,0,0,0,0,0,0,1,0,0,0,0,0,1]}},"gainedMost":[{"position":11,"speedup":1.715,"baselineItlMs":210.31,"speculativeItlMs":122.63},{"position":2,"speedup":1.2189,"baselineItlMs":203.19,"speculativeItlMs":166.7},{"position":9,"speedup":1.2002,"baselineItlMs":140.69,"speculativeItlMs":117.23}],"gainedLeast":[{"position":14,"speedup":0.59913,"baselineItlMs":163.94,"speculativeItlMs":273.63},{"position":4,"speedup":1.1401,"baselineItlMs":136.93,"speculativeItlMs":120.1},{"position":1,"speedup":1.1806,"baselineItlMs":236.36,"speculativeItlMs":200.2}]}],"workloads":[{"name":"tickets","source":"configmap://my-prompts/tickets.csv","digest":"fc5d51907628d746","prompts":6,"clamped":0,"dropped":0,"weight":1.0,"maxTokens":16,"temperature":0.0,"sendTo":null}],"subject":{"model":"chat","baselineUrl":"http://10.244.0.5:8000","speculativeUrl":"http://10.244.0.6:8000","namespace":"default","inference":"chat","profile":"Upstream","method":"DraftModel","numSpeculativeTokens":3},"settings":{"confidence":0.95,"marginPercent":5.0,"seed":0,"maxSeconds":1200.0,"hourlyPrice":null,"maxModelLen":512,"promptSubset":null,"cacheSalt":false,"tokenCounts":"usage","watchedForForeignTraffic":true},"startedAt":"2026-12-25T10:31:22Z","durationSeconds":70.2,"interrupted":false,"warnings":[],"artifacts":null}'
  run.json: '{"formatVersion":1,"benchmark":"my-prompts","number":1,"specHash":"1e29165833","sharedHash":"0193ee76f1","speculationHash":"bce5a35062","storedAt":"2026-12-25T10:32:35Z","verdict":"Inconclusive","reason":"for
    tickets at concurrency 1: tokens come at 1.12x (0.78-1.61) the baseline''s speed, too close to the margin to
    call: about 323 prompts in all would settle it","speedup":{"value":1.12,"low":0.78,"high":1.61},"scenarios":[{"workload":"tickets","concurrency":1,"verdict":"Inconclusive","speedup":{"value":1.12,"low":0.78,"high":1.61},"tokensPerStep":3.75}]}'
kind: ConfigMap
metadata:
  name: my-prompts-result-1
  labels:
    app.kubernetes.io/managed-by: specinference
    specinference.io/benchmark: my-prompts
    specinference.io/inference: chat
    specinference.io/role: result
